import { classNameOf, isRecord, setKey, type DataRecord } from './data.js';
import { errorFields, isError, readField } from './error-fields.js';
import { excludedFieldsOf, hideFields } from './hidden-fields.js';
import { Marker } from './ownership.js';

/**
 * What a run copies in place of an instance of an ordinary class: its `toJSON()`, a record with its
 * hidden fields marked, a marker, or the instance itself if its fields will do. It may throw.
 */
export function plainFormOf(instance: object): unknown {
  if (isError(instance)) return plainFormOfError(instance);
  const value = instance as DataRecord;
  const flows = [
    value.pipe,
    value.getReader,
    value.subscribe,
    value[Symbol.asyncIterator as never],
  ];
  if (flows.some((method) => typeof method === 'function')) return new Marker('a stream');
  if (typeof value.then === 'function') return new Marker('a promise (await it first)');
  const json = jsonOf(instance);
  if (json !== instance && !isRecord(json)) return json;
  if (json === instance && Object.keys(instance).length === 0) {
    return new Marker(`an instance of ${classNameOf(instance)} with no fields or toJSON() to read`);
  }
  const excluded = excludedFieldsOf(instance);
  return excluded?.length ? hideFields({ ...(json as object) }, excluded) : json;
}

function jsonOf(instance: object): unknown {
  const { toJSON } = instance as DataRecord;
  return typeof toJSON === 'function' ? toJSON.call(instance) : instance;
}

/** It shows what every error shows. A mapping can also read the rest, such as `status`. */
function plainFormOfError(error: object): DataRecord {
  const shown = errorFields(error);
  const record = {};
  const source = otherFieldsOf(error);
  const hidden = Object.keys(source).filter((key) => !Object.hasOwn(shown, key));
  for (const key of hidden) setKey(record, key, readField(source, key));
  return hideFields({ ...shown, ...record }, hidden);
}

function otherFieldsOf(error: object): object {
  try {
    const json = jsonOf(error);
    return isRecord(json) ? json : error;
  } catch {
    return error;
  }
}
