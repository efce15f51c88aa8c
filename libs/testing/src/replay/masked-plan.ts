import {
  compile,
  MASKED,
  testsOf,
  type InputProblem,
  type Plan,
} from '../../../core/src/internal.js';
import { BusinessException } from '../../../core/src/index.js';
import type { ContextView, DataRecord, Mapping, StepEvaluator } from '../../../core/src/index.js';
import type { Condition, InputCheck, StepNode } from '../../../core/src/internal.js';
import type { ChoicePoints } from './choice-points.js';
import type { Recording } from './recording.js';
import { follow, hasWithheld, isWithheld, partOf } from './withheld.js';

type Flow = Plan['root'];

/** How many items the recorded loops had, as far as their steps show. Longest first. */
export function loopLengths({ entries }: Recording): number[] {
  const lengths = new Map<string, number>();
  for (const { path } of entries) {
    for (const { 1: item, index } of path.matchAll(/\[(\d{1,6})\]\//g)) {
      const loop = path.slice(0, index);
      lengths.set(loop, Math.max(lengths.get(loop) ?? 0, Number(item) + 1));
    }
  }
  return [...new Set([...lengths.values(), 0])].sort((one, other) => other - one);
}

/** The values that lead different ways, where `written` decides which steps run. */
function waysOf({ nodes }: Flow, written: unknown, lengths: readonly number[]): unknown[] {
  const ways = nodes.flatMap((node): unknown[] => {
    return [
      ...waysPast(node.when, written),
      ...waysPast(node.unless, written),
      ...waysThrough(node, written, lengths),
    ];
  });
  return [...new Set(ways)];
}

function waysPast(condition: Condition | undefined, written: unknown): unknown[] {
  return (condition ? testsOf(condition) : []).flatMap((test): unknown[] =>
    test.type === 'flag' && test.site.written === written ? [true, false] : [],
  );
}

function waysThrough(node: StepNode, written: unknown, lengths: readonly number[]): unknown[] {
  switch (node.kind) {
    case 'repeat':
      return waysPast(node.while, written);
    case 'switch':
      return node.value.written === written ? [...node.cases.keys(), MASKED] : [];
    case 'forEach':
      if (node.items.written !== written) return [];
      return lengths.map((length) => Array.from({ length }, () => MASKED));
    case 'call':
    case 'sleep':
    case 'waitFor':
    case 'subFlow':
    case 'group':
    case 'parallel':
    case 'race':
    case 'set':
    case 'fail':
    case 'exit':
      return [];
  }
}

function tolerantEvaluator(
  evaluator: StepEvaluator,
  flow: () => Flow,
  choices: ChoicePoints,
  lengths: number[],
): StepEvaluator {
  function evaluate(mapping: Mapping, context: ContextView, raw?: DataRecord): DataRecord {
    const whole = (part: Mapping) =>
      raw ? evaluator.evaluateOutput(part, raw, context) : evaluator.evaluateInput(part, context);
    /** `undefined` when the evaluator does not tell what it reads. */
    const readsWithheld = (written: unknown) =>
      evaluator.references?.(written, raw ? 'output' : 'input').some(({ name, path, from }) => {
        const own = from === 'output' || (from === 'either' && partOf(raw, name) !== undefined);
        const value = follow(own ? partOf(raw, name) : context.get(name), path);
        return typeof value === 'string' && hasWithheld(value);
      });

    const fields = Object.entries(mapping);
    if (fields.every(([, written]) => readsWithheld(written) === false)) return whole(mapping);
    const decides = flow().nodes.some(({ values }) =>
      values.some((site) => site.mapping === mapping),
    );
    const evaluateField = (key: string, written: unknown): unknown => {
      const withheld = readsWithheld(written);
      if (withheld === false) return whole({ [key]: written })[key];
      let value: unknown = MASKED;
      try {
        value = whole({ [key]: written })[key];
      } catch {
        // It was given a stand-in for the real value.
      }
      const ways = decides ? waysOf(flow(), written, lengths) : [];
      const plausible = withheld === undefined && !isWithheld(value);
      if (ways.length > 0) {
        return choices.pick(JSON.stringify(written), plausible ? [value, ...ways] : ways);
      }
      return plausible || hasWithheld(value) ? value : MASKED;
    };
    return Object.fromEntries(fields.map(([key, written]) => [key, evaluateField(key, written)]));
  }

  return {
    evaluateInput: (mapping, context) => evaluate(mapping, context),
    evaluateOutput: (mapping, raw, context) => evaluate(mapping, context, raw),
  };
}

function tolerantCheck(check: InputCheck, choices: ChoicePoints): InputCheck {
  return (input) => {
    try {
      check(input);
    } catch (error) {
      if (!(error instanceof BusinessException)) throw error;
      const { problems } = error.details as { problems: InputProblem[] };
      const inDoubt = ({ path }: InputProblem) =>
        hasWithheld(follow(input, path.match(/[^.[\]]+/g) ?? []));
      if (!problems.every(inDoubt) || choices.pick('inputSchema', [false, true])) throw error;
    }
  };
}

/** The plan, adapted to accept the masked values that a recording has in place of secrets. */
export function tolerateMasks(plan: Plan, choices: ChoicePoints, lengths: number[]): Plan {
  const subFlows = new Map<string, Flow>();
  const adapt = ({ definition, evaluator, checkInput }: Flow): Flow => {
    const adapted: Flow = compile(definition, {
      evaluator: tolerantEvaluator(evaluator, () => adapted, choices, lengths),
      checkInput: checkInput && tolerantCheck(checkInput, choices),
      subFlow: (name) => subFlows.get(name),
    });
    return adapted;
  };
  for (const [name, flow] of plan.subFlows) subFlows.set(name, adapt(flow));
  return { ...plan, root: adapt(plan.root), subFlows };
}
