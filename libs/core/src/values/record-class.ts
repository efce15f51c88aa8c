import { setKey, type DataRecord } from './data.js';
import { seal } from './ownership.js';

/** V8 trims a constructor's objects to the size that they need after seven have been made. */
const OBJECTS_BEFORE_TRIMMING = 8;
const MAX_CLASSES_KEPT = 1000;

type RecordClass = new () => DataRecord;

/** Mappings with the same keys share one, so that code which reads their records sees one shape. */
const classes = new Map<string, RecordClass>();

/**
 * A constructor of empty plain objects, for records that will get these keys. V8 stops caching the
 * shapes of `{}` once a process has begun about 1,500 of them with different keys, which makes each
 * new record several times slower. Objects from a constructor of their own are not affected.
 */
export function recordClass(keys: readonly string[]): RecordClass {
  const name = JSON.stringify(keys);
  let known = classes.get(name);
  if (known) return known;
  if (classes.size >= MAX_CLASSES_KEPT) classes.clear();
  classes.set(name, (known = createClass(keys)));
  return known;
}

function createClass(keys: readonly string[]): RecordClass {
  // It has no name, so that nothing which inspects a record can show one.
  const made = [function () {}][0]!;
  made.prototype = Object.prototype;
  const Plain = made as unknown as { new (): DataRecord; specimen: DataRecord };
  for (let count = 0; count < OBJECTS_BEFORE_TRIMMING; count++) {
    const specimen = new Plain();
    for (const key of keys) setKey(specimen, key, null);
    // V8 drops a shape that no object has, and would build it again for each run.
    Plain.specimen = seal(specimen);
  }
  return Plain;
}
