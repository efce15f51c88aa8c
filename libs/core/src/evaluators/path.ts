import type { ContextView, Reference, StepEvaluator } from '../contracts.js';
import type { Mapping } from '../language/definition.js';
import { traitsOfKeys } from '../secrets/header-names.js';
import { StepExecutionException } from '../errors.js';
import { describeMarker, findMarker } from '../values/frozen-copy.js';
import { isRecord, setKey, type DataRecord } from '../values/data.js';
import {
  hasRecordTrait,
  join,
  Marker,
  NOT_OWNED,
  REFERENCE,
  seal,
  traitsOf,
} from '../values/ownership.js';
import { recordClass } from '../values/record-class.js';
import { Serializer, TOO_LARGE } from '../values/serialize.js';
import { compileOnce } from './compiled.js';
import { LayeredView } from './layered-view.js';
import { parseTemplate, type Placeholder } from './path-syntax.js';

type Resolver<Value = unknown> = (context: ContextView, raw: DataRecord | undefined) => Value;

function child(value: unknown, key: string | number): unknown {
  if (hasRecordTrait(value)) return Object.hasOwn(value, key) ? value[key] : undefined;
  // A marker travels on, so that reading through it is an error rather than a silent null.
  if (value instanceof Marker) return value;
  if (typeof value !== 'object' || value === null) return undefined;
  const readable =
    Object.prototype.propertyIsEnumerable.call(value, key) ||
    (key === 'length' && Array.isArray(value));
  return readable ? (value as DataRecord)[key] : undefined;
}

function compilePlaceholder({ name, path, inContext }: Placeholder): Resolver {
  return (context, raw) => {
    const view = inContext && context instanceof LayeredView ? context.beneath : context;
    let value = raw === undefined || inContext ? view.get(name) : child(raw, name);
    for (let index = 0; index < path.length; index++) value = child(value, path[index]!);
    return value ?? null;
  };
}

const MAX_CHARACTERS = 32_000_000;

function notText(name: string, reason: string): StepExecutionException {
  const advice = 'Pass it whole, as a placeholder with nothing around it';
  const message = `"${name}" ${reason}, so it cannot be written into longer text. ${advice}`;
  return new StepExecutionException(message, { code: 'INVALID_VALUE' });
}

function toText(value: unknown, { name }: Placeholder): string {
  if (typeof value === 'string') return value;
  const owned = traitsOf(value) !== NOT_OWNED;
  const found = owned ? findMarker(value) : undefined;
  if (found) throw new StepExecutionException(`${describeMarker(name, found)}, not text`);
  // What the trace would show as a stand-in must not reach a step as if it were the value.
  if (owned && traitsOf(value) & REFERENCE) throw notText(name, 'holds a byReference() object');
  const serializer = new Serializer();
  const shown = serializer.serialize(value, undefined);
  if (shown === TOO_LARGE || serializer.size > MAX_CHARACTERS) throw notText(name, 'is too large');
  return typeof shown === 'object' ? JSON.stringify(shown) : String(shown as string);
}

function compileText(text: string): Resolver {
  const parts = parseTemplate(text);
  if (parts.length === 1 && typeof parts[0] === 'object') return compilePlaceholder(parts[0]);
  const pieces = parts.map((part): Resolver<string> => {
    if (typeof part === 'string') return () => part;
    const resolve = compilePlaceholder(part);
    return (context, raw) => toText(resolve(context, raw), part);
  });
  return (context, raw) => pieces.map((piece) => piece(context, raw)).join('');
}

function compileRecord(record: DataRecord): Resolver<DataRecord> {
  const fields = Object.entries(record).map(([key, value]) => ({ key, resolve: compile(value) }));
  const Values = recordClass(Object.keys(record));
  const keyTraits = traitsOfKeys(Object.keys(record));
  return (context, raw) => {
    const values = new Values() as Record<string, unknown>;
    let contents = keyTraits;
    for (let index = 0; index < fields.length; index++) {
      const { key, resolve } = fields[index]!;
      const value = resolve(context, raw);
      if (key === '__proto__') setKey(values, key, value);
      else values[key] = value;
      contents = join(contents, traitsOf(value));
    }
    return seal(values, contents);
  };
}

function compile(value: unknown): Resolver {
  if (typeof value === 'string') return compileText(value);
  if (isRecord(value)) return compileRecord(value);
  if (!Array.isArray(value)) return () => value;
  const items = value.map(compile);
  return (context, raw) => items.map((item) => item(context, raw));
}

const resolverOf = compileOnce(compileRecord);

/** The `path` evaluator: follows `${order.lines[0].sku}`, also in nested values and longer text. */
export class PathStepEvaluator implements StepEvaluator {
  evaluateInput(mapping: Mapping, context: ContextView): DataRecord {
    return resolverOf(mapping)(context, undefined);
  }

  evaluateOutput(mapping: Mapping, rawOutput: DataRecord, context: ContextView): DataRecord {
    return resolverOf(mapping)(context, rawOutput);
  }

  /** Throws a `StepExecutionException` for a malformed placeholder. */
  references(value: unknown, side: 'input' | 'output'): readonly Reference[] {
    if (Array.isArray(value) || isRecord(value)) {
      return Object.values(value).flatMap((part) => this.references(part, side));
    }
    if (typeof value !== 'string') return [];
    return parseTemplate(value)
      .filter((part) => typeof part === 'object')
      .map(({ name, path, inContext }) => ({
        name,
        path,
        from: side === 'input' || inContext ? 'context' : 'output',
      }));
  }
}
