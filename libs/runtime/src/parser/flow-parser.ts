import { FlowDefinitionException } from '../../../core/src/index.js';
import type { FlowDefinition, Limits } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import { readFlow, refuseUnknownOptions, resolveLimits } from '../../../platform/src/internal.js';
import { attachPartialFlow } from './partial-flow.js';
import { readYaml } from './read-yaml.js';
import { rememberSource } from './source-map.js';
import { SourceText } from './source-text.js';

/**
 * Turns the content of one file into one definition, synchronously and with no other effect.
 *
 * It reports bad content with a `FlowDefinitionException` whose diagnostics name `sourceName`.
 */
export interface FlowParser {
  parse(textOrBytes: string | Uint8Array, sourceName?: string): FlowDefinition;
}

/** Parses YAML, and so JSON too. */
export class FlowYamlParser implements FlowParser {
  readonly #limits: Limits;

  constructor(options: { readonly limits?: Partial<Limits> } = {}) {
    refuseUnknownOptions('FlowYamlParser', options, ['limits']);
    this.#limits = resolveLimits(options.limits);
  }

  parse(textOrBytes: string | Uint8Array, sourceName?: string): FlowDefinition {
    try {
      return this.#read(textOrBytes, sourceName);
    } catch (error) {
      if (error instanceof FlowDefinitionException) throw error;
      // For example a stack overflow, when the limits have been raised very far.
      const message = `The file cannot be parsed: ${messageOf(error)}`;
      throw new SourceText(sourceName, '').toException([{ code: 'syntax', message }]);
    }
  }

  #read(content: string | Uint8Array, file: string | undefined): FlowDefinition {
    const limits = this.#limits;
    const { source, data, locate, yamlProblems, advice } = readYaml(content, file, limits);
    const { definition, problems = [], validParts = definition } = readFlow(data, limits);
    if (definition && yamlProblems.length === 0) {
      rememberSource(definition, source, locate, advice);
      return definition;
    }
    const located = problems.map((problem) => ({ ...problem, offset: locate(problem) }));
    const exception = source.toException(
      [...yamlProblems, ...located].sort((one, other) => one.offset! - other.offset!),
    );
    const keysLost = yamlProblems.some(({ code }) => code !== 'lossy-integer');
    const partial = attachPartialFlow(exception, validParts, problems, keysLost);
    if (partial) rememberSource(partial, source, locate, advice);
    throw exception;
  }
}
