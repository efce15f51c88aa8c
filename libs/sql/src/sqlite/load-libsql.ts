import { OptionalPeer } from '../../../runtime/src/internal.js';
import { driverMissing } from '../database/errors.js';

export async function loadLibsql(): Promise<typeof import('libsql')> {
  const peer = new OptionalPeer('libsql', 'This store');
  try {
    return peer.accept(await import('libsql'));
  } catch (error) {
    throw driverMissing('libsql', peer.explain(error));
  }
}
