import { startProxy } from '../support/proxy.js';
import { append } from './log.js';

/**
 * By the names of their prepared statements. A takeover's claim is left out: losing its answer costs
 * a second lease, which would be measured against the kill before it.
 */
const WRITES = ['create', 'claimTimed', 'append', 'release', 'signal', 'renewAll'];

/** Either way the write commits, but in the first the client's next try may race with it. */
const MOMENTS = ['in mid-commit', 'after the commit'];
export const CUTS = MOMENTS.flatMap((moment) => WRITES.map((write) => `${write} ${moment}`));

/** Stands before PostgreSQL, and cuts connections so that a write's sender never learns its fate. */
export async function startCutter(serverUrl: string, log: string) {
  const armed = new Set<string>();
  const cutsAt = (moment: string) => (request: Buffer) => {
    const write = /bareflow_([a-zA-Z]+)_[0-9a-f]{12}/.exec(request.toString('latin1', 0, 200))?.[1];
    const cut = `${write} ${moment}`;
    if (!armed.delete(cut)) return false;
    append(log, { type: 'cut', cut });
    return true;
  };
  const { url, stop } = await startProxy(serverUrl, cutsAt(MOMENTS[1]), cutsAt(MOMENTS[0]));
  return {
    url,
    stop,
    /** Each of the `CUTS` then happens once, at its next chance. */
    arm: () => CUTS.forEach((cut) => armed.add(cut)),
  };
}
