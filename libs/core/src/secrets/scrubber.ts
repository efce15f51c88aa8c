import { MASKED } from '../values/serialize.js';

/** Shorter values would match too much ordinary text. */
export const MIN_SECRET_LENGTH = 6;
/** A URL in another URL's query is encoded twice. */
const MAX_DECODINGS = 2;

type Range = readonly [start: number, end: number];

/**
 * Replaces known secret values in text, in time that does not grow with their number. URL encoders
 * differ in what they escape, so the text is decoded rather than the secret encoded.
 */
export class Scrubber {
  /** The secrets as they were added, without their other forms. */
  readonly added = new Set<string>();
  private readonly forms = new Set<string>();
  /** The lengths of the forms, by the hash of their first six characters. */
  private readonly lengths = new Map<number, Set<number>>();

  add(secret: string): void {
    if (secret.length < MIN_SECRET_LENGTH || this.added.has(secret)) return;
    this.added.add(secret);
    for (const form of formsOf(secret)) {
      if (form.length < MIN_SECRET_LENGTH) continue;
      this.forms.add(form);
      let hash = 0;
      for (let at = 0; at < MIN_SECRET_LENGTH; at++) hash = roll(hash, form.charCodeAt(at));
      this.lengths.set(hash, (this.lengths.get(hash) ?? new Set<number>()).add(form.length));
    }
  }

  isIn(text: string): boolean {
    return this.find(text, MAX_DECODINGS).length > 0;
  }

  scrub(text: string): string {
    const ranges = this.find(text, MAX_DECODINGS);
    if (ranges.length === 0) return text;
    let scrubbed = '';
    let maskedUpTo = 0;
    for (const [start, end] of ranges.sort(([one], [other]) => one - other)) {
      // Secrets that overlap become one mask.
      if (start >= maskedUpTo) scrubbed += text.slice(maskedUpTo, start) + MASKED;
      maskedUpTo = Math.max(maskedUpTo, end);
    }
    return scrubbed + text.slice(maskedUpTo);
  }

  private find(text: string, decodings: number): Range[] {
    const ranges: Range[] = [];
    if (this.forms.size === 0 || text.length < MIN_SECRET_LENGTH) return ranges;
    const folded = fold(text);
    for (let at = 0, hash = 0; at < folded.length; at++) {
      const lengths = this.lengths.get((hash = roll(hash, folded.charCodeAt(at))));
      const start = at + 1 - MIN_SECRET_LENGTH;
      if (!lengths || start < 0) continue;
      for (const length of lengths) {
        const end = start + length;
        if (end <= folded.length && this.forms.has(folded.slice(start, end)))
          ranges.push([start, end]);
      }
    }

    const decoded = decodings > 0 ? decode(text) : text;
    const inDecoded = decoded === text ? [] : this.find(decoded, decodings - 1);
    if (inDecoded.length === 0) return ranges;
    const offsets = offsetsIn(text);
    return ranges.concat(inDecoded.map(([start, end]): Range => [offsets[start]!, offsets[end]!]));
  }
}

/** Each character shifts the hash by 5 of its 30 bits, so it depends on the last six alone. */
const roll = (hash: number, code: number): number => ((hash << 5) ^ code) & 0x3fffffff;

/**
 * Lower case, with a space for each `+`, as in a form. Every character keeps its place: `İ` alone
 * would become two, and `Σ` has two lower cases.
 */
function fold(text: string): string {
  if (!/[+İΣς]/.test(text)) return text.toLowerCase();
  return text.replaceAll('İ', 'i').toLowerCase().replaceAll('ς', 'σ').replaceAll('+', ' ');
}

const inJson = (text: string): string => JSON.stringify(text).slice(1, -1);

function formsOf(secret: string): Set<string> {
  // `ß` is `SS` in upper case, and `new URL()` does not escape a secret's own `%41`.
  const spellings = [secret, secret.trim()].flatMap((each) => [
    each,
    each.toUpperCase(),
    each.toLowerCase(),
    decode(each),
  ]);
  const forms = new Set<string>();
  // An error often quotes a request's JSON, and is then put into JSON itself.
  for (const each of new Set(spellings)) {
    const quoted = inJson(each);
    forms.add(fold(each));
    if (quoted !== each) forms.add(fold(quoted)).add(fold(inJson(quoted)));
  }
  return forms;
}

/** One escaped character: in UTF-8, or as `escape()` writes it. */
const ESCAPE =
  /%(?:[cd][\da-f]%[89ab][\da-f]|e[\da-f](?:%[89ab][\da-f]){2}|f[0-4](?:%[89ab][\da-f]){3}|u[\da-f]{4}|[\da-f]{2})/gi;

function decodeOne(escape: string): string {
  if (escape.length === 3 || escape[1]!.toLowerCase() === 'u') {
    return String.fromCharCode(Number.parseInt(escape.replace(/^%u?/i, ''), 16));
  }
  try {
    return decodeURIComponent(escape);
  } catch {
    return '\ufffd';
  }
}

const decode = (text: string): string =>
  text.includes('%') ? text.replace(ESCAPE, decodeOne) : text;

/** For each place in `decode(text)`, and for its end, the place in `text`. */
function offsetsIn(text: string): Uint32Array {
  const offsets = new Uint32Array(text.length + 1);
  let [from, to] = [0, 0];
  for (const { 0: escape, index } of text.matchAll(ESCAPE)) {
    while (from < index) offsets[to++] = from++;
    for (let units = decodeOne(escape).length; units > 0; units--) offsets[to++] = index;
    from += escape.length;
  }
  while (from <= text.length) offsets[to++] = from++;
  return offsets;
}
