import type { RunSetup } from '../engine/run.js';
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
  private start: string | undefined = undefined;

  constructor(
    private readonly platform: Platform,
    private readonly run: Pick<RunSetup, 'id' | 'plan'>,
  ) {}

  keyOf(path: string, direction: 'do' | 'undo', businessErrors: number): string {
    const { id, plan } = this.run;
    this.start ??= `${JSON.stringify([plan.root.name, id]).slice(0, -1)},"`;
    const escaped = plan.pathsNeedEscaping ? JSON.stringify(path).slice(1, -1) : path;
    const isFirst = direction === 'do' && businessErrors === 0;
    const end = isFirst ? '","do",0]' : `","${direction}",${businessErrors}]`;
    return toUuid(this.platform.sha256(this.start + escaped + end));
  }
}

const DASH = 0x2d;
/** The digit 8. */
const VERSION = 0x38;

/** Made in one piece, because joining slices costs more than half as much as the hash. */
function toUuid(hex: string): string {
  const at = (index: number) => hex.charCodeAt(index);
  const variant = '89ab'.charCodeAt(Number.parseInt(hex[16]!, 16) & 3);
  // prettier-ignore
  return String.fromCharCode(
    at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7), DASH,
    at(8), at(9), at(10), at(11), DASH,
    VERSION, at(13), at(14), at(15), DASH,
    variant, at(17), at(18), at(19), DASH,
    at(20), at(21), at(22), at(23), at(24), at(25), at(26), at(27), at(28), at(29), at(30), at(31),
  );
}
