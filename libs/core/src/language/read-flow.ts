import { limitMessage, type Limits } from '../limits.js';
import { frozenCopy, findMarker } from '../values/frozen-copy.js';
import { isRecord, type DataRecord } from '../values/data.js';
import { readInstant } from '../values/instant.js';
import type { FlowDefinition } from './definition.js';
import type { NearestName } from './validators.js';
import {
  fields,
  listOf,
  mapOf,
  MAX_GUESSES,
  readNumber,
  reportInvalid,
  scalar,
  formatPath,
} from './validators.js';
import {
  wholeNumber,
  type Fields,
  type Problem,
  type ValidationState,
  type Validator,
} from './validators.js';
import type { DefinitionPath } from './definition.js';

interface FlowReading extends ValidationState {
  readonly limits: Limits;
  readonly stepNames: Map<string, DefinitionPath>;
  stepCount: number;
  depth: number;
}

const text = scalar('text', (value) => (typeof value === 'string' ? value : undefined));
const name = scalar('a name (non-empty text; quote a number)', (value) =>
  typeof value === 'string' && value.trim() !== '' ? value : undefined,
);
const map = scalar('a map', (value) => (isRecord(value) ? value : undefined));
const readFlag = (value: unknown) => (typeof value === 'boolean' ? value : undefined);

// What a placeholder looks like is the evaluator's business, so any other text passes here.
const readPlaceholder = (value: unknown) =>
  typeof value === 'string' && value !== '' ? value : undefined;
const condition = scalar(
  'a placeholder such as "${approved}"',
  (value) => readPlaceholder(value) ?? readFlag(value),
);

const retry = fields({
  required: { maxAttempts: wholeNumber(1) },
  optional: {
    delayMillis: wholeNumber(0),
    multiplier: scalar('a number, 1 or more', (value) => readNumber(value, 1, Number.MAX_VALUE)),
    maxDelayMillis: wholeNumber(0),
    jitter: scalar('a number from 0 to 1', (value) => readNumber(value, 0, 1)),
  },
});

function action(accepted: string, ...actions: string[]): Validator {
  return scalar(accepted, (value) =>
    actions.find((each) => typeof value === 'string' && each === value.trim().toUpperCase()),
  );
}
const leafOnError = fields({
  required: { action: action('STOP, CONTINUE or RETRY', 'STOP', 'CONTINUE', 'RETRY') },
  optional: { delayMillis: wholeNumber(0), output: map },
});
const NO_BLOCK_RETRY = 'retrying a block would repeat calls that had succeeded';
const blockOnError = fields({
  required: { action: action(`STOP or CONTINUE (${NO_BLOCK_RETRY})`, 'STOP', 'CONTINUE') },
  optional: { output: map },
});

const sleepFields = fields({
  optional: {
    millis: scalar('a number, 0 or more, or a placeholder', (value) => {
      const number = readNumber(value, -Infinity, Infinity);
      return number === undefined
        ? readPlaceholder(value)
        : readNumber(number, 0, Number.MAX_SAFE_INTEGER);
    }),
    until: scalar(
      'an ISO 8601 time with a zone, epoch milliseconds or a placeholder',
      (value) => readPlaceholder(value) ?? readInstant(value),
    ),
  },
});
const sleep: Validator = (value, at, state) => {
  const known = state.problems.length;
  const normal = sleepFields(value, at, state);
  const sound = state.problems.length === known;
  return sound && Object.keys(normal as DataRecord).length !== 1
    ? reportInvalid(value, at, state, 'a map with exactly one of millis and until')
    : normal;
};

const step: Validator<FlowReading> = (value, at, state) => readStep(value, at, state);
const steps = listOf(step, 'a list of at least one step', 1);
const caseSteps = listOf(step, 'a list of steps');

const target = { module: name, operation: name };
const attempts = { retry, timeoutMillis: wholeNumber(1) };
const compensate = fields({
  required: target,
  optional: { input: map, ...attempts, whenUnknown: scalar('true or false', readFlag) },
});

/** The keys of each kind of step, under the key that marks the kind. */
const KINDS: Record<string, Fields<FlowReading>> = {
  module: {
    required: target,
    optional: { input: map, output: map, ...attempts, compensate, onError: leafOnError },
  },
  sleep: { required: { sleep }, optional: { onError: leafOnError } },
  waitFor: {
    required: {
      waitFor: fields({
        required: { signal: name },
        optional: {
          key: scalar('a placeholder, text or a number', (value) =>
            typeof value === 'number' ? value : readPlaceholder(value),
          ),
        },
      }),
    },
    optional: { output: map, ...attempts, onError: leafOnError },
  },
  flow: { required: { flow: name }, optional: { input: map, output: map } },
  steps: { required: { steps } },
  switch: {
    required: {
      switch: fields({
        required: {
          value: scalar('a placeholder such as "${country}"', readPlaceholder),
          cases: mapOf(caseSteps, 'a map from values to lists of steps'),
        },
        optional: { default: caseSteps },
      }),
    },
  },
  repeat: {
    required: {
      repeat: fields({ required: { while: condition, maxIterations: wholeNumber(1), steps } }),
    },
  },
  parallel: { required: { parallel: steps } },
  forEach: {
    required: {
      forEach: fields({
        required: {
          items: scalar('a list or a placeholder', (value) =>
            Array.isArray(value) ? value : readPlaceholder(value),
          ),
          steps,
        },
        optional: { as: name, indexAs: name, concurrency: wholeNumber(1), collect: map },
      }),
    },
  },
};
const KIND_KEYS = Object.keys(KINDS);

const MISPLACED = new Map([
  ['retry', `Only a call or a waitFor takes it: ${NO_BLOCK_RETRY}.`],
  ['timeoutMillis', 'Only a call, a waitFor or a whole flow takes it.'],
  ['compensate', 'Only a call takes it: put it on each call that needs undoing.'],
]);

const STEP_SHAPES = new Map(
  Object.entries(KINDS).map(([kind, { required, optional }]) => [
    kind,
    fields<FlowReading>({
      required: { name, ...required },
      optional: {
        description: text,
        when: condition,
        unless: condition,
        onError: blockOnError,
        ...optional,
      },
      explain: (key) => MISPLACED.get(key),
    }),
  ]),
);

/** With no kind's key in sight, a misspelling of one still tells which keys to expect. */
function kindsOf(value: DataRecord, { problems, nearestName }: ValidationState): string[] {
  const keys = Object.keys(value).map((key) => (key === 'operation' ? 'module' : key));
  const written = KIND_KEYS.filter((kind) => keys.includes(kind));
  if (written.length > 0 || problems.length >= MAX_GUESSES) return written;
  return keys
    .slice(0, MAX_GUESSES)
    .flatMap((key) => nearestName(key, KIND_KEYS) ?? [])
    .slice(0, 1);
}

function readStep(value: unknown, at: DefinitionPath, state: FlowReading): unknown {
  const { problems, limits, stepNames } = state;
  if (++state.stepCount === limits.maxSteps + 1) {
    const message = limitMessage('The flow has too many steps', 'maxSteps', limits);
    problems.push({ code: 'limit', message, at });
  }
  // Shared parts can make a small definition hold more steps than could ever be read.
  if (state.stepCount > limits.maxSteps) return undefined;
  if (state.depth > limits.maxNesting) {
    const message = limitMessage('Blocks are nested too deeply', 'maxNesting', limits);
    problems.push({ code: 'limit', message, at });
    return undefined;
  }
  if (!isRecord(value)) return reportInvalid(value, at, state, 'a step (a map with a name)');

  if (typeof value.name === 'string') {
    const first = stepNames.get(value.name);
    if (first) {
      problems.push({
        code: 'duplicate-step',
        message: `The step name ${JSON.stringify(value.name)} is already used by ${formatPath(first)}`,
        suggestion: 'Give each step of a flow its own name.',
        at: [...at, 'name'],
      });
    } else stepNames.set(value.name, at);
  }

  const kinds = kindsOf(value, state);
  if (kinds.length !== 1) {
    problems.push({
      code: kinds.length === 0 ? 'missing-key' : 'several-kinds',
      message:
        `${formatPath(at)} must have exactly one of module with operation, ` +
        `${KIND_KEYS.slice(1).join(', ')}, but has ${kinds.join(' and ') || 'none'}`,
      at,
    });
    return undefined;
  }
  state.depth++;
  const normal = STEP_SHAPES.get(kinds[0]!)!(value, at, state);
  state.depth--;
  return normal;
}

const flow = fields<FlowReading>({
  required: { name, steps },
  optional: {
    description: text,
    inputSchema: map,
    evaluator: name,
    sensitive: listOf(name, 'a list of key names'),
    timeoutMillis: wholeNumber(1),
    output: map,
    onError: leafOnError,
    metadata: map,
  },
});

export type FlowReadResult =
  | {
      readonly definition: FlowDefinition;
      readonly problems?: undefined;
      readonly remains?: undefined;
    }
  | {
      readonly definition?: undefined;
      readonly problems: readonly Problem[];
      /** What was accepted, with `undefined` for each value that was refused. */
      readonly remains?: unknown;
    };

/** Checks untrusted data against the flow language; gives a frozen definition or every problem. */
export function readFlow(data: unknown, limits: Limits, nearestName: NearestName): FlowReadResult {
  const state: FlowReading = {
    problems: [],
    nearestName,
    limits,
    stepNames: new Map(),
    stepCount: 0,
    depth: 0,
  };
  // Top-level `x-` keys only hold YAML anchors.
  const written = isRecord(data)
    ? Object.fromEntries(Object.entries(data).filter(([key]) => !key.startsWith('x-')))
    : data;
  const normal = flow(written, [], state);
  if (state.problems.length > 0) return { problems: state.problems, remains: normal };

  // Each level of blocks costs up to four levels of data, which are not the user's nesting.
  const maxValueDepth = limits.maxValueDepth + 4 * (limits.maxNesting + 1);
  const definition = frozenCopy(normal, { limits: { ...limits, maxValueDepth }, valueTypes: [] });
  const found = findMarker(definition);
  if (!found) return { definition: definition as FlowDefinition };
  const message = `${formatPath(found.at.slice(0, 12))} must be data, but is ${found.marker.reason}`;
  return { problems: [{ code: 'invalid-value', message, at: found.at }] };
}
