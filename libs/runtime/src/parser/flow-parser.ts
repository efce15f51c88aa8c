import { FlowDefinitionException } from '../../../core/src/index.js';
import type { FlowDefinition, Limits } from '../../../core/src/index.js';
import { messageOf } from '../../../core/src/internal.js';
import { readFlow, refuseUnknownOptions, resolveLimits } from '../../../platform/src/internal.js';
import { readText } from './decode.js';
import { attachDraft } from './draft.js';
import { rememberSource } from './source-map.js';
import { SourceText } from './source-text.js';
import { parseYaml } from './syntax.js';
import { toData } from './to-data.js';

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
      return this.#read(readText(textOrBytes, sourceName, this.#limits));
    } catch (error) {
      if (error instanceof FlowDefinitionException) throw error;
      // Such as a full stack, when the limits have been raised very far.
      const message = `The file cannot be parsed: ${messageOf(error)}`;
      throw new SourceText(sourceName, '').refusal([{ code: 'syntax', message }]);
    }
  }

  #read(source: SourceText): FlowDefinition {
    const limits = this.#limits;
    const { data, locate, findings } = toData(parseYaml(source, limits), source, limits);
    const { definition, problems = [], remains = definition } = readFlow(data, limits);
    if (definition && findings.length === 0) {
      rememberSource(definition, source, locate);
      return definition;
    }
    const placed = problems.map((problem) => ({ ...problem, offset: locate(problem) }));
    const refusal = source.refusal(
      [...findings, ...placed].sort((one, other) => one.offset! - other.offset!),
    );
    const keysLost = findings.some(({ code }) => code !== 'lossy-integer');
    const draft = attachDraft(refusal, remains, problems, keysLost);
    if (draft) rememberSource(draft, source, locate);
    throw refusal;
  }
}
