import { OptionalPeer } from '../../../runtime/src/internal.js';
import { driverMissing } from '../../../sql/src/internal.js';

/** Not shared through `libs/sql`, or each bundle that uses that library would take in libsql. */
export async function loadLibsql(): Promise<typeof import('libsql')> {
  const peer = new OptionalPeer('libsql', 'startDurableTest()');
  try {
    return peer.accept(await import('libsql'));
  } catch (error) {
    throw driverMissing('libsql', peer.explain(error));
  }
}
