import { REQUESTS_PER_SECOND } from './limited-server.js';
import type { Line } from './log.js';

export interface TenantRun {
  id: string;
  flow: string;
  input: Record<string, any>;
}

export interface TenantEvidence {
  planned: TenantRun[];
  stored: { id: string; flow: string; status: string; parent: string | null }[];
  outputs: Record<string, Record<string, string>>;
  log: Line[];
  /** How many are still taken at the end. */
  places: number;
  /** `at` counts from before the first run was started. */
  requests: { at: number; served: boolean }[];
  accounts: { id: number; cents: number }[];
  entries: { id: string; run: string }[];
  kills: string[];
  deaths: string[];
  backgroundErrors: string[];
}

const LIMITS = { tenant: 2, source: 1 };
/** For what the workers' clocks may differ by. */
const PACE_SLACK_MILLIS = 500;

const runsOf = ({ planned }: TenantEvidence, name: string) =>
  planned.filter(({ flow }) => flow === name);
const callsIn = (log: Line[]) =>
  log.filter((line) => line.type === 'began' || line.type === 'ended');

/**
 * The most runs that each key had at once. A run counts from a step's first call to the end of the call
 * whose output it kept, so also while its worker is dead. For its source, that spans both steps.
 */
export function peaksOf(evidence: TenantEvidence): Map<string, number> {
  const inputs = new Map(runsOf(evidence, 'import').map(({ id, input }) => [id, input]));
  const holders = new Map<string, Set<string>>();
  const peaks = new Map<string, number>();
  const done = new Set<string>();
  for (const { type, runId, step, callId } of callsIn(evidence.log)) {
    const input = inputs.get(runId);
    if (!input || done.has(`${runId} ${step}`)) continue;
    const isKept = type === 'ended' && evidence.outputs[runId]?.[step] === callId;
    if (isKept) done.add(`${runId} ${step}`);
    for (const key of [input.tenant, input.source]) {
      const runs = holders.get(key) ?? new Set();
      holders.set(key, runs.add(runId));
      peaks.set(key, Math.max(peaks.get(key) ?? 0, runs.size));
      if (isKept && (key === input.tenant || step === 'finish')) runs.delete(runId);
    }
  }
  return peaks;
}

function* checkEnds({ planned, stored, deaths }: TenantEvidence) {
  const ids = new Set(stored.map(({ id }) => id));
  for (const { id } of planned) if (!ids.has(id)) yield `lost: ${id}`;
  for (const { id, status } of stored)
    if (status !== 'completed') yield `stuck: ${id} is ${status}`;
  for (const death of deaths) yield `died: ${death}`;
}

function* checkLimits(evidence: TenantEvidence) {
  for (const [key, peak] of peaksOf(evidence)) {
    if (peak > LIMITS[key.split('-')[0]]) yield `over limit: ${key} had ${peak} runs at once`;
  }
  if (evidence.places > 0) yield `place lost: ${evidence.places} are still taken`;
}

function* checkChildren(evidence: TenantEvidence) {
  const calls = callsIn(evidence.log).filter(({ step }) => step === 'child');
  for (const { id } of runsOf(evidence, 'import')) {
    const children = evidence.stored.filter(({ parent }) => parent === id).length;
    if (children !== 2) yield `children: ${id} has ${children}, not 2`;
    for (const purpose of [id, `${id} notice`]) {
      const keys = new Set(calls.filter(({ of }) => of === purpose).map(({ key }) => key));
      if (keys.size !== 1) yield `child's key: ${purpose} was saved under ${keys.size} keys`;
    }
  }
}

function* checkTicks({ log, stored }: TenantEvidence) {
  const calls = callsIn(log).filter(({ step }) => step === 'tick');
  const times = calls.map(({ of }) => Date.parse(of));
  const [first, last] = [Math.min(...times), Math.max(...times)];
  for (let at = first; at <= last; at += 1000) {
    const keys = new Set(calls.filter((_, n) => times[n] === at).map(({ key }) => key));
    if (keys.size !== 1) yield `tick: ${new Date(at).toISOString()} had ${keys.size} runs`;
  }
  const [ticks, runs] = [(last - first) / 1000 + 1, stored.filter(({ flow }) => flow === 'tick')];
  if (runs.length !== ticks) yield `ticks: ${ticks} gave ${runs.length} runs`;
}

/** A loaded machine can bunch requests up, but it cannot make one early. */
function* checkPace({ requests }: TenantEvidence, maxRefusedShare: number) {
  const interval = 1000 / REQUESTS_PER_SECOND;
  const early = requests.findIndex(({ at }, n) => at < n * interval - PACE_SLACK_MILLIS);
  if (early >= 0) yield `too fast: request ${early + 1} came after ${requests[early].at} ms`;
  const refused = requests.filter(({ served }) => !served).length;
  if (refused >= maxRefusedShare * requests.length) {
    yield `refused: ${refused} of ${requests.length} requests`;
  }
}

function* checkBooks(evidence: TenantEvidence) {
  const { accounts, entries, outputs } = evidence;
  const balances = new Map(accounts.map(({ id }) => [id, 0]));
  for (const { id, input } of runsOf(evidence, 'transfer')) {
    balances.set(input.from, balances.get(input.from)! - input.cents);
    balances.set(input.to, balances.get(input.to)! + input.cents);
    const booked = entries.filter(({ run }) => run === id);
    if (booked.length !== 1) yield `booked: ${id} has ${booked.length} entries`;
    else if (booked[0].id !== outputs[id]?.entry) yield `wrong output: ${id} names another entry`;
  }
  for (const { id, cents } of accounts) {
    if (cents !== balances.get(id)) yield `balance: ${id} has ${cents}, not ${balances.get(id)}`;
  }
}

/** A second call would be rolled back, so the books alone do not show it. */
function* checkCommitted({ log }: TenantEvidence) {
  const committed = new Set<string | undefined>();
  for (const line of log) {
    if (line.type === 'fault' && line.fault.startsWith('after commit')) committed.add(line.runId);
    if (line.type === 'began' && committed.has(line.runId)) yield `called again: ${line.runId}`;
  }
}

/** Each breach is `kind: details`. */
export function findTenantBreaches(evidence: TenantEvidence, maxRefusedShare = 1): string[] {
  return [
    ...checkEnds(evidence),
    ...checkLimits(evidence),
    ...checkChildren(evidence),
    ...checkTicks(evidence),
    ...checkPace(evidence, maxRefusedShare),
    ...checkBooks(evidence),
    ...checkCommitted(evidence),
  ];
}
