import { LayeredView } from '../evaluators/layered-view.js';
import type { MappingSite } from '../language/node.js';
import { toFlowError } from '../run-errors.js';
import { credentialsIn } from '../secrets/header-credentials.js';
import { BASIC_AUTH, CREDENTIAL_HEADERS } from '../secrets/header-names.js';
import type { Outcome } from '../trace/entry.js';
import { partsOf } from '../values/builtins.js';
import { hasParts, isRepetitive } from '../values/containers.js';
import type { DataRecord } from '../values/data.js';
import { excerptOf, Picks, type Path } from '../values/excerpt.js';
import { findMarker, frozenCopy } from '../values/frozen-copy.js';
import { hiddenFieldsOf, hideFields } from '../values/hidden-fields.js';
import { lazyCopy } from '../values/lazy-copy.js';
import { EMPTY, seal, TOO_DEEP } from '../values/ownership.js';
import type { Mask } from '../values/serialize.js';
import { evaluateInput } from './evaluation.js';
import type { Leaf } from './leaf.js';

// A raw output is long when it is too deep to copy, too large to store, or repetitive. Its mappings
// still get all that they read, and the trace and the journal get an excerpt.

const SIZE = 1000;
/** For a journal with a low `maxValueBytes`. */
const SMALL_SIZE = 100;
const SECRETS_KEY = '[secrets]';

export interface LongOutput {
  /** What the mappings read. */
  readonly readable: DataRecord;
  readonly recorded: DataRecord;
  /** The parts that `output` picks, or none if the evaluator does not say. */
  readonly picked: readonly unknown[];
}

/** `copy` is the frozen copy of `value`, as far as it got, and `hasThrown` is its `Copier`'s. */
export function shorten(leaf: Leaf, value: unknown, copy: unknown, hasThrown: boolean): LongOutput {
  const { values, journal, mask } = leaf.frame.run;
  const fits = (record: DataRecord) =>
    !findMarker(record, TOO_DEEP) && !isRepetitive(record) && !journal.validate(record);
  const outputPaths = pathsOf(leaf, leaf.rules.output);
  const undoPaths = pathsOf(leaf, leaf.rules.compensate?.input);
  const picks = outputPaths && undoPaths && Picks.of([...outputPaths, ...undoPaths]);
  const first = excerptOf(value, picks, SIZE, values);
  const picked = outputPaths?.map((path) => picks?.copyAt(path)) ?? [];
  const isWhole = !hasThrown && !findMarker(copy, TOO_DEEP);
  const readable = picks ? first : isWhole ? (copy as DataRecord) : lazyCopy(value, values);
  leaf.frame.run.collectSecrets(first);

  // The picked parts are recorded where they fit, so that the run can be replayed.
  let recorded = first;
  if (!fits(recorded)) recorded = excerptOf(value, picks, SMALL_SIZE, values);
  if (!fits(recorded)) recorded = excerptOf(value, undefined, SMALL_SIZE, values);
  if (!fits(recorded)) recorded = EMPTY;

  // A secret in a part that is left out must still be scrubbed from text after a resume.
  const secrets = mask ? [...secretFields(copy, mask), ...credentialFields(copy)] : [];
  if (secrets.length > 0) {
    const fields = { ...recorded, [SECRETS_KEY]: frozenCopy(secrets, values) };
    const withSecrets = seal(
      hideFields(fields, [...(hiddenFieldsOf(recorded) ?? []), SECRETS_KEY]),
    );
    if (fits(withSecrets)) recorded = withSecrets;
  }
  return { readable, recorded, picked };
}

/** What a mapping may read of the raw output, or `undefined` if the evaluator does not say. */
function pathsOf({ frame }: Leaf, site: MappingSite | undefined): Path[] | undefined {
  if (!site) return [];
  try {
    const references = Object.values(site.mapping).flatMap((written) =>
      frame.flow.evaluator.references?.(written, site.side),
    );
    if (!references.every((each) => each !== undefined)) return undefined;
    // To the evaluator, the raw output that `compensate.input` reads is part of the context.
    const ofOutput = references.filter(({ from }) => from !== 'context' || site.side === 'input');
    return ofOutput.map(({ name, path }) => [name, ...path]);
  } catch {
    // Evaluating the mapping will report what is wrong with it.
    return undefined;
  }
}

function secretFields(copy: unknown, mask: Mask): DataRecord[] {
  const found: DataRecord[] = [];
  const containers = new Set(hasParts(copy) ? [copy] : []);
  for (const container of containers) {
    for (const [key, part] of partsOf(container)) {
      if (typeof key === 'string' && mask.hides(key)) found.push({ [key]: part });
      else if (hasParts(part)) containers.add(part);
    }
  }
  return found;
}

/** The credentials in a value's HTTP headers, each in a form in which a mask finds it again. */
function credentialFields(copy: unknown): DataRecord[] {
  return credentialsIn(copy, new WeakSet()).map(({ name, value }) =>
    CREDENTIAL_HEADERS.has(name.toLowerCase())
      ? { headers: { [name]: value } }
      : { [BASIC_AUTH]: { username: '', password: value } },
  );
}

/**
 * `compensate.input` reads the raw output, also after a resume. Where the record of that lacks
 * something that the mapping may read, the evaluated input is recorded too.
 */
export function recordUndoInput(leaf: Leaf, outcome: Outcome, readable: DataRecord): void {
  const { frame, path, rules } = leaf;
  if (!rules.compensate) return;
  const contextAfter = new LayeredView(outcome.mappedOutput ?? EMPTY, frame.context.view());
  try {
    const view = new LayeredView(readable, contextAfter);
    const input = evaluateInput(frame, path, rules.compensate.input, view);
    const problem = frame.run.journal.validate(input);
    if (problem === undefined) outcome.undoInput = input;
    else
      outcome.undoInputError = {
        message: `Step "${path}": its input ${problem}`,
        code: 'NOT_STORABLE',
      };
  } catch (thrown) {
    const { message, code } = toFlowError(thrown);
    outcome.undoInputError = { message, code };
  }
}
