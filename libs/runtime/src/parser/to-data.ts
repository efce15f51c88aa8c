import { isAlias, isMap, isSeq } from 'yaml';
import type { Alias, ParsedNode, Scalar, YAMLMap } from 'yaml';
import type { DataRecord, Limits } from '../../../core/src/index.js';
import { describeValue, isRecord, limitMessage, setKey } from '../../../core/src/internal.js';
import { suggestName } from '../../../platform/src/internal.js';
import { checkNumber, type SourceAdvice } from './number-spelling.js';
import { createLocator, type Locator, type EntryOffsets, type OffsetTable } from './offsets.js';
import type { SourceProblem, SourceText } from './source-text.js';

interface Anchor {
  value?: unknown;
  /** Its size with its own aliases expanded. Absent while the value is still being read. */
  bytes?: number;
}

/**
 * Turns YAML nodes into plain data in one pass. An alias shares its anchor's value, but each use
 * counts toward `maxFlowBytes`, so that a small file cannot expand without bound.
 */
class DataReader {
  readonly problems: SourceProblem[] = [];
  readonly advice: SourceAdvice[] = [];
  readonly offsets: OffsetTable = new WeakMap();
  readonly #anchors = new Map<string, Anchor>();
  #bytes: number;

  constructor(
    private readonly source: SourceText,
    private readonly limits: Limits,
  ) {
    this.#bytes = Buffer.byteLength(source.text);
  }

  read(node: ParsedNode | null): unknown {
    if (!node) return null;
    if (isAlias(node)) return this.#alias(node);
    if (!node.anchor) return this.#value(node);
    const anchor: Anchor = {};
    const before = this.#bytes;
    this.#anchors.set(node.anchor, anchor);
    anchor.value = this.#value(node);
    const written = this.source.text.slice(node.range[0], node.range[1]);
    anchor.bytes = Buffer.byteLength(written) + this.#bytes - before;
    return anchor.value;
  }

  #value(node: Exclude<ParsedNode, Alias.Parsed>): unknown {
    if (isMap(node)) return this.#map(node);
    if (!isSeq(node)) return this.#scalar(node);
    const list = node.items.map((item) => this.read(item));
    const starts = node.items.map(({ range }) => ({ key: range[0], value: range[0] }));
    this.offsets.set(list, new Map(starts.entries()));
    return list;
  }

  #scalar({ value, source, range: [offset] }: Scalar.Parsed): unknown {
    if (typeof value !== 'bigint' && typeof value !== 'number') return value;
    const number = Number(value);
    if (typeof value === 'number' || (Number.isSafeInteger(number) && !/^[-+]?0\d/.test(source))) {
      const advice = checkNumber(source, number, offset);
      if (advice) this.advice.push(advice);
      return number;
    }
    this.problems.push({
      code: 'lossy-integer',
      message: `The integer ${source.slice(0, 60)} would lose digits: it reads as ${number}`,
      suggestion: 'Put it in quotes to keep it as text.',
      offset,
    });
    return number;
  }

  #alias({ source: name, range: [offset] }: Alias.Parsed): unknown {
    const anchor = this.#anchors.get(name);
    const exceptionFor = (problem: SourceProblem) =>
      this.source.toException([...this.problems, { ...problem, offset }]);
    if (!anchor) {
      const message = `No anchor ${JSON.stringify(name)} is set before this alias`;
      const suggestion = suggestName(name, this.#anchors.keys());
      throw exceptionFor({ code: 'invalid-alias', message, suggestion });
    }
    if (anchor.bytes === undefined) {
      const message = `The alias ${JSON.stringify(name)} is inside its own anchor, so it has no end`;
      throw exceptionFor({ code: 'invalid-alias', message });
    }
    this.#bytes += anchor.bytes;
    if (this.#bytes <= this.limits.maxFlowBytes) return anchor.value;
    const what = 'The file has too many bytes once its aliases are expanded';
    throw exceptionFor({ code: 'limit', message: limitMessage(what, 'maxFlowBytes', this.limits) });
  }

  #map(node: YAMLMap.Parsed): DataRecord {
    const record: DataRecord = {};
    const offsets = new Map<string, EntryOffsets>();
    const written = new Map<string, number>();
    for (const pair of node.items) {
      const key = String(this.read(pair.key));
      const value = this.read(pair.value);
      const entry = { key: pair.key.range[0], value: (pair.value ?? pair.key).range[0] };
      if (key === '<<' && (pair.key as Scalar).type === 'PLAIN') {
        this.#merge(value, record, offsets, entry.value);
        continue;
      }
      const first = written.get(key);
      if (first !== undefined) {
        const { line } = this.source.lineAt(first);
        const message = `The key ${JSON.stringify(key)} is already set on line ${line}`;
        this.problems.push({ code: 'duplicate-key', message, offset: entry.key });
        continue;
      }
      written.set(key, entry.key);
      offsets.set(key, entry);
      setKey(record, key, value);
    }
    this.offsets.set(record, offsets);
    return record;
  }

  /** A written key wins over a merged one, and an earlier merged map over a later one. */
  #merge(
    merged: unknown,
    record: DataRecord,
    offsets: Map<string, EntryOffsets>,
    offset: number,
  ): void {
    for (const map of Array.isArray(merged) ? (merged as unknown[]) : [merged]) {
      if (!isRecord(map)) {
        const message = `<< must be given a map or a list of maps, but has ${describeValue(map)}`;
        this.problems.push({ code: 'invalid-merge', message, offset });
        return;
      }
      for (const [key, entry] of this.offsets.get(map) as Map<string, EntryOffsets>) {
        if (offsets.has(key)) continue;
        offsets.set(key, entry);
        setKey(record, key, map[key]);
      }
    }
  }
}

export interface YamlData {
  readonly data: unknown;
  readonly locate: Locator;
  /** Mistakes that leave the data usable, so that they can be reported with those in the data. */
  readonly yamlProblems: readonly SourceProblem[];
  readonly advice: readonly SourceAdvice[];
}

export function toData(root: ParsedNode, source: SourceText, limits: Limits): YamlData {
  const reader = new DataReader(source, limits);
  const data = reader.read(root);
  const locate = createLocator(data, root.range[0], reader.offsets);
  return { data, locate, yamlProblems: reader.problems, advice: reader.advice };
}
