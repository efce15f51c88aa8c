import { isRecord, type DataRecord } from '../values/data.js';
import { CONDITION_FORMS } from './condition.js';
import type { FlowDefinition } from './definition.js';
import { FLOW_RULE, grammarsOf, STEP_GRAMMARS } from './grammar.js';
import { chooseRule, keysOf, STEPS, type Key, type ObjectRule, type Rule } from './rules.js';
import type { Problem } from './validators.js';

/**
 * Makes a definition of the `validParts` of an invalid flow, so that the verifier can report its
 * other mistakes at the same time. It can be compiled, but must never be run.
 *
 * Invalid keys are left out. A step that is unusable without them becomes an empty group, so that
 * every other step keeps its index.
 */
export function toPartialDefinition(validParts: DataRecord): FlowDefinition {
  return { name: '', steps: [], ...repairKeys(validParts, FLOW_RULE) };
}

/** For an unusable `catch` entry or part of a condition, so that those after it keep their index. */
const STAND_INS: Partial<Record<Rule['type'], unknown>> = { object: {}, condition: true };

/** Gives `undefined` for a value that is unusable. */
function repair(value: unknown, rule: Rule): unknown {
  switch (rule.type) {
    case 'primitive':
    case 'number':
    case 'duration':
    case 'keyword':
    case 'anyValue':
      return value;
    case 'choice':
      return repair(value, chooseRule(rule, value));
    case 'condition':
      return repair(value, CONDITION_FORMS);
    case 'list':
      return Array.isArray(value)
        ? value
            .map((item) => repair(item, rule.items) ?? STAND_INS[rule.items.type])
            .filter((item) => item !== undefined)
        : undefined;
    case 'map':
      return isRecord(value) ? repairEntries(value, () => rule.values) : undefined;
    case 'object':
      return isRecord(value) ? repairObject(value, rule) : undefined;
    case 'step':
      return repairStep(isRecord(value) ? value : {});
  }
}

function repairEntries(record: DataRecord, ruleOf: (key: string) => Rule): DataRecord {
  const entries = Object.entries(record).map(([key, value]) => [key, repair(value, ruleOf(key))]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined)) as DataRecord;
}

function repairKeys(record: DataRecord, rule: ObjectRule): DataRecord {
  const keys = keysOf(rule);
  return repairEntries(record, (key) => keys[key]!.rule);
}

function repairObject(record: DataRecord, rule: ObjectRule): DataRecord | undefined {
  const repaired: Record<string, unknown> = repairKeys(record, rule);
  for (const [key, required] of Object.entries(rule.required ?? {})) {
    if (key in repaired) continue;
    if (required.rule.type === 'map') repaired[key] = {};
    else if (isStructural(required.rule)) return undefined;
  }
  return repaired;
}

/** The verifier can do without a plain value, but not without a name to look up or steps to visit. */
function isStructural(rule: Rule): boolean {
  if (rule.type === 'primitive') return rule.anyOf.includes('name');
  return rule.type === 'list' || rule.type === 'object' || rule.type === 'choice';
}

function repairStep(step: DataRecord): DataRecord {
  const name = step.name ?? '';
  const [grammar] = grammarsOf(step);
  // A group is reduced to its name and steps, like the groups that replace unusable steps.
  const repaired =
    grammar && grammar.kind !== 'group' ? repairObject({ ...step, name }, grammar.rule) : undefined;
  // A step such as `exit: false` loses its kind with its one invalid value.
  const isUsable = repaired && grammarsOf(repaired).length > 0;
  return isUsable ? repaired : { name, steps: repair(step.steps, STEPS) ?? [] };
}

function keysWithin(rule: Rule): [string, Key][] {
  if (rule.type === 'list') return keysWithin(rule.items);
  if (rule.type === 'map') return keysWithin(rule.values);
  if (rule.type !== 'object') return [];
  const own = Object.entries(keysOf(rule));
  return [...own, ...own.flatMap(([, key]) => keysWithin(key.rule))];
}

const KEYS_OUTSIDE_DATA_FLOW = new Map(
  [FLOW_RULE, ...STEP_GRAMMARS.map(({ rule }) => rule)]
    .flatMap(keysWithin)
    .filter(([, key]) => key.affectsDataFlow === false),
);

/** Tells whether a mistake may have changed which names the flow sets and reads. */
export function affectsDataFlow({ code, at, key }: Problem): boolean {
  if (code === 'duplicate-step') return false;
  if (KEYS_OUTSIDE_DATA_FLOW.has(String(key ?? at.at(-1)))) return false;
  // This covers an unknown key inside such a map, as in `retry: { backoff: 2 }`.
  return KEYS_OUTSIDE_DATA_FLOW.get(String(at.at(-2)))?.rule.type !== 'object';
}
