import type { FlowDefinition, Mapping, StepDefinition } from '../../core/src/index.js';
import { walkSteps, type DefinitionPath } from '../../core/src/internal.js';

export interface PlacedMapping {
  readonly mapping: Mapping;
  readonly at: DefinitionPath;
  /** Which method of the evaluator reads it. */
  readonly side: 'input' | 'output';
}

function* mappingsOfStep(step: StepDefinition): Generator<[DefinitionPath, Mapping | undefined]> {
  if ('input' in step) yield [['input'], step.input];
  if ('output' in step) yield [['output'], step.output];
  if ('compensate' in step) yield [['compensate', 'input'], step.compensate?.input];
  if ('sleep' in step) yield [['sleep'], step.sleep];
  if ('waitFor' in step) yield [['waitFor'], { key: step.waitFor.key }];
  if ('forEach' in step) {
    yield [['forEach', 'items'], { [step.forEach.as ?? 'item']: step.forEach.items }];
    yield [['forEach', 'collect'], step.forEach.collect];
  }
  yield [['onError', 'output'], step.onError?.output];
}

/** Every place where a flow gives a value a name. */
export function* mappingsOf(definition: FlowDefinition): Generator<PlacedMapping> {
  for (const { step, at } of walkSteps(definition.steps)) {
    for (const [keys, mapping] of mappingsOfStep(step)) {
      const side = keys[0] === 'output' ? 'output' : 'input';
      if (mapping) yield { mapping, at: [...at, ...keys], side };
    }
  }
  const { output, onError } = definition;
  if (onError?.output) yield { mapping: onError.output, at: ['onError', 'output'], side: 'input' };
  if (output) yield { mapping: output, at: ['output'], side: 'input' };
}
