import { MASKED } from '../../../core/src/internal.js';

/** Shorter values would match too much ordinary text. */
const SHORTEST_SECRET = 6;

/** Replaces known secret values in text, in time that does not grow with their number. */
export class Scrubber {
  /** The secrets as they were added, without their other spellings. */
  readonly added: string[] = [];
  private readonly secrets = new Set<string>();
  /** The lengths of the secrets that start with each prefix. */
  private readonly lengths = new Map<string, Set<number>>();

  add(secret: string): void {
    if (secret.length < SHORTEST_SECRET || this.secrets.has(secret)) return;
    this.added.push(secret);
    for (const form of spellings(secret)) {
      this.secrets.add(form);
      const prefix = form.slice(0, SHORTEST_SECRET);
      this.lengths.set(prefix, (this.lengths.get(prefix) ?? new Set<number>()).add(form.length));
    }
  }

  scrub(text: string): string {
    if (this.secrets.size === 0) return text;
    let scrubbed = '';
    let covered = 0;
    for (let start = 0; start + SHORTEST_SECRET <= text.length; start++) {
      for (const length of this.lengths.get(text.slice(start, start + SHORTEST_SECRET)) ?? []) {
        const end = start + length;
        if (end <= covered || end > text.length || !this.secrets.has(text.slice(start, end)))
          continue;
        // Secrets that overlap become one mask.
        if (start >= covered) scrubbed += text.slice(covered, start) + MASKED;
        covered = end;
      }
    }
    return scrubbed + text.slice(covered);
  }
}

/** Error messages often quote a request body or a URL. */
function spellings(secret: string): string[] {
  const inJson = JSON.stringify(secret).slice(1, -1);
  if (/\p{Surrogate}/u.test(secret)) return [secret, inJson];
  const inUrl = encodeURIComponent(secret);
  return [secret, inJson, inUrl, inUrl.replaceAll('%20', '+')];
}
