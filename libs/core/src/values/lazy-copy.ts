import { containerOf, readPart } from './containers.js';
import { setKey, type DataRecord } from './data.js';
import { frozenCopy, type ValuePolicy } from './frozen-copy.js';
import { hiddenFieldsOf, hideFields } from './hidden-fields.js';

/**
 * A copy of a record that is made one level at a time, as it is read. It serves an evaluator that
 * does not say what it reads, when the record is too deep to copy beforehand. It keeps cycles.
 */
export function lazyCopy(record: unknown, policy: ValuePolicy): DataRecord {
  const copies = new Map<unknown, unknown>();
  const copyOf = (value: unknown): unknown => {
    if (Object(value) !== value) return frozenCopy(value, policy);
    if (!copies.has(value)) copies.set(value, copyLevel(value));
    return copies.get(value);
  };
  const handler: ProxyHandler<DataRecord> = {
    get: (level, key) =>
      Object.hasOwn(level, key) ? copyOf(level[key as string]) : level[key as string],
  };
  const copyLevel = (value: unknown): unknown => {
    const container = containerOf(value, policy);
    if (!container) return frozenCopy(value, policy);
    const level = Array.isArray(container) ? Array<unknown>(container.length) : {};
    for (const key of Object.keys(container)) setKey(level, key, readPart(container, key));
    return hideFields(new Proxy(level, handler), hiddenFieldsOf(container));
  };
  return copyOf(record) as DataRecord;
}
