import { MASKED } from '../values/serialize.js';

/** Shorter values would match too much ordinary text. */
const MIN_SECRET_LENGTH = 6;

/** Replaces known secret values in text, in time that does not grow with their number. */
export class Scrubber {
  /** The secrets as they were added, without their other encodings. */
  readonly added: string[] = [];
  private readonly secrets = new Set<string>();
  /** The lengths of the secrets that start with each prefix. */
  private readonly lengths = new Map<string, Set<number>>();

  add(secret: string): void {
    if (secret.length < MIN_SECRET_LENGTH || this.secrets.has(secret)) return;
    this.added.push(secret);
    for (const form of encodings(secret)) {
      this.secrets.add(form);
      const prefix = form.slice(0, MIN_SECRET_LENGTH);
      this.lengths.set(prefix, (this.lengths.get(prefix) ?? new Set<number>()).add(form.length));
    }
  }

  scrub(text: string): string {
    if (this.secrets.size === 0) return text;
    let scrubbed = '';
    let maskedUpTo = 0;
    for (let start = 0; start + MIN_SECRET_LENGTH <= text.length; start++) {
      for (const length of this.lengths.get(text.slice(start, start + MIN_SECRET_LENGTH)) ?? []) {
        const end = start + length;
        if (end <= maskedUpTo || end > text.length || !this.secrets.has(text.slice(start, end)))
          continue;
        // Secrets that overlap become one mask.
        if (start >= maskedUpTo) scrubbed += text.slice(maskedUpTo, start) + MASKED;
        maskedUpTo = end;
      }
    }
    return scrubbed + text.slice(maskedUpTo);
  }
}

/** The secret as it is, in JSON and in a URL, because error messages often quote a request. */
function encodings(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  if (/\p{Surrogate}/u.test(secret)) return [secret, inJson];
  const inUrl = encodeURIComponent(secret);
  return [secret, inJson, inUrl, inUrl.replaceAll('%20', '+')];
}
