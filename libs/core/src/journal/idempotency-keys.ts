import type { Platform } from '../engine/settings.js';

/**
 * Makes the idempotency keys of one run: the SHA-256 of the JSON text
 * `[flowName, runId, path, "do" or "undo", businessErrors]`, cut to a version 8 UUID.
 *
 * Payment providers hold these keys, so the recipe must never change: a run that is resumed by a
 * later release has to send the same ones.
 */
export class IdempotencyKeys {
  /** The start of the JSON text, which is the same for every key of the run. */
  private start: string | undefined;

  constructor(
    private readonly platform: Platform,
    private readonly flowName: string,
    private readonly runId: string,
  ) {}

  keyOf(path: string, direction: 'do' | 'undo', businessErrors: number): string {
    this.start ??= `[${JSON.stringify(this.flowName)},${JSON.stringify(this.runId)},`;
    const text = `${this.start}${JSON.stringify(path)},"${direction}",${businessErrors}]`;
    return toUuid(this.platform.sha256(text));
  }
}

/** `x` is a digit of the hash. `8` is the version, and `v` a digit whose top bits are the variant. */
const UUID = 'xxxxxxxx-xxxx-8xxx-vxxx-xxxxxxxxxxxx';
const codes = Array.from(UUID, (character) => character.charCodeAt(0));
const digitAt = Array.from(UUID, (character, at) =>
  character === 'x' ? UUID.slice(0, at).replaceAll('-', '').length : -1,
);

/** Joining slices would cost half as much as the hash does. */
function toUuid(hex: string): string {
  for (let at = 0; at < UUID.length; at++) {
    const digit = digitAt[at]!;
    if (digit >= 0) codes[at] = hex.charCodeAt(digit);
  }
  codes[19] = '89ab'.charCodeAt(Number.parseInt(hex[16]!, 16) & 3);
  return String.fromCharCode(...codes);
}
