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
    const hex = this.platform.sha256(
      `${this.start}${JSON.stringify(path)},"${direction}",${businessErrors}]`,
    );
    const variant = '89ab'[Number.parseInt(hex[16]!, 16) & 3]!;
    const first = `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}`;
    return `${first}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
  }
}
