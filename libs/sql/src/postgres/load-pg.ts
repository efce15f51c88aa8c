import { OptionalPeer } from '../../../runtime/src/internal.js';
import { driverMissing } from '../database/errors.js';

export async function loadPg(): Promise<Pick<typeof import('pg'), 'Pool' | 'Client'>> {
  const peer = new OptionalPeer('pg', 'This store');
  try {
    return peer.accept(await import('pg'));
  } catch (error) {
    throw driverMissing('pg', peer.explain(error));
  }
}
