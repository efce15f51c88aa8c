import type { ErrorKind } from '../errors.js';
import type { DefinitionPath } from './definition.js';
import type { AllForms } from './forms.js';
import type { StepNode, StepOf } from './kinds.js';
import { BOOLEAN, NAME, STEP, STEPS, TRUE, type Keys, type Rule } from './rules.js';

// `catch` and `finally`, which both a step and a flow take.

/** Has either `steps` or `park`. */
export interface CatchDefinition<Forms extends AllForms> {
  readonly codes?: readonly string[];
  readonly kinds?: readonly ErrorKind[];
  readonly steps?: readonly StepOf<Forms>[];
  readonly rethrow?: boolean;
  readonly park?: true;
}

export interface HandlersDefinition<Forms extends AllForms = AllForms> {
  readonly catch?: readonly CatchDefinition<Forms>[];
  readonly finally?: readonly StepOf<Forms>[];
}

export interface CatchEntry {
  readonly at: DefinitionPath;
  /** An absent list matches every error. */
  readonly codes: readonly string[] | undefined;
  readonly kinds: readonly ErrorKind[] | undefined;
  readonly action: 'handle' | 'rethrow' | 'park';
  /** Empty for an entry that parks. */
  readonly steps: readonly StepNode[];
}

export interface Handlers {
  readonly catch: readonly CatchEntry[] | undefined;
  readonly finally: readonly StepNode[] | undefined;
}

/** What the steps of a `catch` entry can read besides the context. */
export const CAUGHT_ERROR_NAMES = [
  'errorKind',
  'errorCode',
  'errorMessage',
  'errorDetails',
  'errorPath',
] as const;

const KIND: Rule = {
  type: 'keyword',
  expected: 'business, system or stepExecution',
  words: ['business', 'system', 'stepExecution'],
};

const CATCH_ENTRY: Rule = {
  type: 'object',
  optional: {
    codes: {
      rule: { type: 'list', expected: 'a list of at least one code', items: NAME, minItems: 1 },
      description: 'The error codes that this entry takes: any unless given.',
    },
    kinds: {
      rule: { type: 'list', expected: 'a list of at least one kind', items: KIND, minItems: 1 },
      description: 'The kinds of error that this entry takes: any unless given.',
    },
    steps: {
      rule: { type: 'list', expected: 'a list of steps', items: STEP },
      description: `Run once the failed step's calls are undone. They can read ${CAUGHT_ERROR_NAMES.map((name) => `\${${name}}`).join(', ')}.`,
    },
    rethrow: { rule: BOOLEAN, description: 'After the steps, the original error travels on.' },
    park: {
      rule: TRUE,
      description:
        'Parks the run before anything is undone, until retry or cancel. Durable runs only.',
    },
  },
  exactlyOneOf: ['steps', 'park'],
  notTogether: [['rethrow', 'park']],
};

export const HANDLER_KEYS: Keys = {
  catch: {
    rule: {
      type: 'list',
      id: 'catch',
      expected: 'a list of at least one entry, such as { codes: [DECLINED], steps: […] }',
      items: CATCH_ENTRY,
      minItems: 1,
    },
    description: 'The first entry that matches takes an error, after retry and before onError.',
  },
  finally: { rule: STEPS, description: 'Steps that run once at the end, however it ends.' },
};

/** `stepsOf` compiles one list of steps, given the keys that lead to it. */
export function compileHandlers(
  written: HandlersDefinition,
  at: DefinitionPath,
  stepsOf: (keys: DefinitionPath, steps: readonly StepOf[]) => readonly StepNode[],
): Handlers {
  const entries = written.catch?.map(({ codes, kinds, steps, rethrow, park }, index) =>
    Object.freeze<CatchEntry>({
      at: [...at, 'catch', index],
      codes,
      kinds,
      action: park ? 'park' : rethrow ? 'rethrow' : 'handle',
      steps: steps ? stepsOf(['catch', index, 'steps'], steps) : [],
    }),
  );
  return {
    catch: entries && Object.freeze(entries),
    finally: written.finally && stepsOf(['finally'], written.finally),
  };
}

export const parks = (handlers: Handlers): boolean =>
  handlers.catch?.some(({ action }) => action === 'park') ?? false;
