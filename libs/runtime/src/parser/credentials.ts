import { MASKED } from '../../../core/src/internal.js';

/** The formats of well-known API keys and tokens, and a password inside a URL. */
export const CREDENTIAL = new RegExp(
  [
    /\b[sr]k[_-](live|test|proj|ant)[_-][\w-]{8,}/,
    /\bsk-\w{20,}/,
    /\bwhsec_\w{16,}/,
    /\b(AKIA|ASIA)[A-Z\d]{16}\b/,
    /\bAIza[\w-]{35}/,
    /\b(gh[opsur]_|github_pat_|glpat-|npm_)[\w-]{20,}/,
    /\bxox[abeprs]-[\w-]{10,}/,
    /\beyJ[\w-]{8,4000}\.eyJ[\w-]{8,4000}\.[\w-]*/,
    /-----BEGIN [A-Z ]*PRIVATE KEY-----/,
    /\b(Bearer|Basic) (?=\S*\d)[\w.~+/=-]{16,}/,
    /:\/\/[^\s/:@]{0,200}:[^\s/@${}]{3,200}@/,
  ]
    .map(({ source }) => source)
    .join('|'),
);

const SECRET_SUFFIX =
  /(^|_)(pass(word|wd|phrase)|secret|token|credentials?|authorization|(api|access|secret|private|signing)_?key|(credit_)?card_?(number|no)|cv[cv]2?|ssn|pin|otp)$/;
/** Names with a secret's suffix that hold no secret, such as `nextPageToken` and `hasPassword`. */
const NOT_SECRET = /(^|_)(page|next|continuation|sync|cursor|idempotency)_token$|^(has|is|needs)_/;

/** Tells whether the name of a key suggests that its value is a secret. */
export function looksSecret(key: string): boolean {
  const words = key
    .replaceAll(/([a-z\d])([A-Z])/g, '$1_$2')
    .replaceAll(/[-.\s]/g, '_')
    .toLowerCase();
  return SECRET_SUFFIX.test(words) && !NOT_SECRET.test(words);
}

/** A key and the start of a value that is no placeholder, map, list or alias. */
const LITERAL_ENTRY =
  /([\w.-]{1,80})["']?\s*[:=]\s*(?!["']?\$\{|(?:true|false|null)\b)(?=[^\s{[*|>])/g;

/** Where the first thing that may be a credential starts in a line, or -1. */
export function credentialStart(line: string): number {
  const found = line.search(CREDENTIAL);
  for (const { 0: entry, 1: key, index } of line.matchAll(LITERAL_ENTRY)) {
    if (found >= 0 && index >= found) break;
    if (looksSecret(key!)) return index + entry.length;
  }
  return found;
}

const WHOLE_CREDENTIAL = new RegExp(`(?:${CREDENTIAL.source})[^\\s"]*`, 'g');

export const maskCredentials = (text: string): string => text.replace(WHOLE_CREDENTIAL, MASKED);
