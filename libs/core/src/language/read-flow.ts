import { limitMessage, type Limits } from '../limits.js';
import { isRecord, type DataRecord } from '../values/data.js';
import { findMarker, frozenCopy } from '../values/frozen-copy.js';
import { CONDITION_FORMS } from './condition.js';
import type { DefinitionPath, FlowDefinition } from './definition.js';
import { DATA_LEVELS_PER_BLOCK, EXTENSION_PREFIX, FLOW_RULE } from './grammar.js';
import { grammarsOf, STEP_GRAMMARS, type StepGrammar } from './grammar.js';
import { findMisplacedKeys } from './placement.js';
import { objectValidator, validatorOf } from './rule-validator.js';
import { keysOf } from './rules.js';
import { formatPath, MAX_SPELLING_SUGGESTIONS, reportInvalid } from './validators.js';
import type { NearestName, Problem, ValidationState } from './validators.js';

export type FlowReadResult =
  | {
      readonly definition: FlowDefinition;
      readonly problems?: undefined;
      readonly validParts?: undefined;
    }
  | {
      readonly definition?: undefined;
      readonly problems: readonly Problem[];
      /** The normalized data, with `undefined` in place of each invalid value. */
      readonly validParts?: unknown;
    };

interface FlowValidationState extends ValidationState {
  readonly limits: Limits;
  /** Where each step name was first used. */
  readonly stepNames: Map<string, DefinitionPath>;
  stepCount: number;
  /** The place of each block that encloses the step that is being validated. */
  readonly enclosing: DefinitionPath[];
  /** How many conditions enclose the one that is being validated. */
  conditionDepth: number;
}

const MISPLACED_KEY_HINTS = new Map(
  STEP_GRAMMARS.flatMap(({ rule }) => Object.entries(keysOf(rule))).flatMap(
    ([key, { whenMisplaced }]) => (whenMisplaced ? [[key, whenMisplaced] as const] : []),
  ),
);
const RECURSION = { step: validateStep, condition: validateCondition };
const STEP_VALIDATORS = new Map(
  STEP_GRAMMARS.map(({ kind, rule }) => [
    kind,
    objectValidator(rule, RECURSION, MISPLACED_KEY_HINTS),
  ]),
);
const validateFlow = objectValidator(FLOW_RULE, RECURSION);
const validateConditionForms = validatorOf(CONDITION_FORMS, RECURSION);

/** Checks untrusted data against the grammar, and gives a frozen definition or every problem. */
export function readFlow(data: unknown, limits: Limits, nearestName: NearestName): FlowReadResult {
  const state: FlowValidationState = {
    problems: [],
    nearestName,
    limits,
    stepNames: new Map(),
    stepCount: 0,
    enclosing: [],
    conditionDepth: 0,
  };
  const written = isRecord(data)
    ? Object.fromEntries(Object.entries(data).filter(([key]) => !key.startsWith(EXTENSION_PREFIX)))
    : data;
  const normalized = validateFlow(written, [], state);
  if (state.problems.length > 0) return { problems: state.problems, validParts: normalized };

  // The limit is for the user's values, so the levels that blocks take up are added to it.
  const maxValueDepth = limits.maxValueDepth + DATA_LEVELS_PER_BLOCK * (limits.maxNesting + 1);
  const policy = { limits: { ...limits, maxValueDepth }, valueTypes: [] };
  const definition = frozenCopy(normalized, policy);
  // The copy holds a marker in place of anything that is not data, such as a function.
  const found = findMarker(definition);
  if (!found) return { definition: definition as FlowDefinition };
  const message = `${formatPath(found.at.slice(0, 12))} must be data, but is ${found.marker.reason}`;
  return { problems: [{ code: 'invalid-value', message, at: found.at }] };
}

function validateStep(value: unknown, at: DefinitionPath, state: FlowValidationState): unknown {
  if (!countStep(at, state)) return undefined;
  if (!isRecord(value)) return reportInvalid(value, at, state, 'a step (a map with a name)');
  if (typeof value.name === 'string') checkNameIsUnique(value.name, at, state);
  const grammar = identifyKind(value, at, state);
  if (!grammar) return undefined;

  const within = [[], ...state.enclosing].map(({ length }) => String(at[length]));
  state.problems.push(...findMisplacedKeys(value, at, within));
  state.enclosing.push(at);
  const normalized = STEP_VALIDATORS.get(grammar.kind)!(value, at, state);
  state.enclosing.pop();
  return normalized;
}

function validateCondition(
  value: unknown,
  at: DefinitionPath,
  state: FlowValidationState,
): unknown {
  if (state.conditionDepth > state.limits.maxNesting) {
    const message = limitMessage('Conditions are nested too deeply', 'maxNesting', state.limits);
    state.problems.push({ code: 'limit', message, at });
    return undefined;
  }
  state.conditionDepth++;
  const normalized = validateConditionForms(value, at, state);
  state.conditionDepth--;
  return normalized;
}

/** Tells whether the step is within the limits. */
function countStep(at: DefinitionPath, state: FlowValidationState): boolean {
  const { problems, limits } = state;
  if (++state.stepCount === limits.maxSteps + 1) {
    const message = limitMessage('The flow has too many steps', 'maxSteps', limits);
    problems.push({ code: 'limit', message, at });
  }
  // Stop at the limit: by repeating one object, a small definition can hold billions of steps.
  if (state.stepCount > limits.maxSteps) return false;
  if (state.enclosing.length <= limits.maxNesting) return true;
  const message = limitMessage('Blocks are nested too deeply', 'maxNesting', limits);
  problems.push({ code: 'limit', message, at });
  return false;
}

function checkNameIsUnique(name: string, at: DefinitionPath, state: FlowValidationState): void {
  const first = state.stepNames.get(name);
  if (!first) {
    state.stepNames.set(name, at);
    return;
  }
  state.problems.push({
    code: 'duplicate-step',
    message: `The step name ${JSON.stringify(name)} is already used by ${formatPath(first)}`,
    suggestion: 'Give each step of a flow its own name.',
    at: [...at, 'name'],
  });
}

const mainKeyOf = ({ identifyingKeys }: StepGrammar): string => identifyingKeys[0]!;

function identifyKind(
  step: DataRecord,
  at: DefinitionPath,
  state: ValidationState,
): StepGrammar | undefined {
  const written = grammarsOf(step);
  if (written.length === 1) return written[0];
  const misspelt = written.length === 0 && guessMisspeltKind(step, state);
  if (misspelt) return misspelt;

  const accepted = STEP_GRAMMARS.map(({ identifyingKeys }) => identifyingKeys.join(' with '));
  const found = written.map(mainKeyOf).join(' and ') || 'none';
  state.problems.push({
    code: written.length === 0 ? 'missing-key' : 'several-kinds',
    message: `${formatPath(at)} must have exactly one of ${accepted.join(', ')}, but has ${found}`,
    at,
  });
  return undefined;
}

/** A step with `forEech` is validated as a `forEach`, which reports the misspelt key. */
function guessMisspeltKind(step: DataRecord, state: ValidationState): StepGrammar | undefined {
  if (state.problems.length >= MAX_SPELLING_SUGGESTIONS) return undefined;
  const mainKeys = STEP_GRAMMARS.map(mainKeyOf);
  for (const key of Object.keys(step).slice(0, MAX_SPELLING_SUGGESTIONS)) {
    const nearest = state.nearestName(key, mainKeys);
    if (nearest !== undefined) return STEP_GRAMMARS[mainKeys.indexOf(nearest)];
  }
  return undefined;
}
