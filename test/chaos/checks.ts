import { effectKeyOf, type Call, type Line } from './log.js';
import { expectationOf, isLong, LARGE_VALUE_LENGTH, type Order } from './orders.js';

export interface Evidence {
  orders: Order[];
  log: Line[];
  /** By run id: the status in the store, and for an ended run what `result` gave. */
  statuses: Record<string, string>;
  outcomes: Record<string, object>;
  everParked: string[];
  recordSizes: Record<string, number[]>;
  /** The ways in which connections were to be cut. */
  plannedCuts: string[];
  /** What each process printed that ended without being told to. */
  deaths: string[];
  backgroundErrors: string[];
}

type Start = Call & { at: number };
const effectOf = ({ runId, kind, path }: Call) => `${runId} ${kind} ${path}`;

function* checkRuns({ orders, statuses, outcomes, everParked, deaths }: Evidence) {
  for (const death of deaths) yield `died: a process ended by itself: ${death}`;
  for (const runId of everParked) yield `parked: ${runId}`;
  for (const order of orders) {
    const { runId } = order;
    const found = JSON.stringify(outcomes[runId]);
    const expected = JSON.stringify(expectationOf(order).outcome);
    if (!statuses[runId]) yield `lost: ${runId}`;
    else if (!found) yield `stuck: ${runId} is ${statuses[runId]}`;
    else if (found !== expected) yield `wrong end: ${runId} gave ${found}, not ${expected}`;
  }
}

function* checkCalls(log: Line[]) {
  const latest = new Map<string, Call>();
  const recorded = new Set<string>();
  for (const line of log) {
    if (line.type !== 'start' && line.type !== 'recorded') continue;
    const id = effectKeyOf(line);
    const before = latest.get(id);
    if (line.type === 'start') {
      if (recorded.has(id)) yield `ran again: ${id} started after its record was visible`;
      if (before && before.key !== line.key) yield `new key: ${id}`;
      latest.set(id, line);
    } else {
      if (recorded.has(id)) yield `recorded twice: ${id}`;
      // This also covers a repeat that began before the observer's next look.
      else if (line.callId !== before?.callId) yield `stale record: ${id} is not its last call's`;
      recorded.add(id);
    }
  }
  // A call in doubt that came back under another attempt number would leave its own unrecorded.
  for (const id of latest.keys()) if (!recorded.has(id)) yield `never recorded: ${id}`;
}

/** What a provider holds that acts on the first request with each key, and ignores the rest. */
export function ledgerOf(log: Line[]): Call[] {
  const byKey = new Map<string, Call>();
  for (const line of log) {
    if (line.type === 'effect' && !byKey.has(line.key)) byKey.set(line.key, line);
  }
  return [...byKey.values()];
}

function* checkLedger({ orders, log }: Evidence) {
  const expected = new Set(orders.flatMap((order) => expectationOf(order).effects));
  const keys = new Map<string, string>();
  for (const entry of ledgerOf(log)) {
    const effect = effectOf(entry);
    if (keys.has(effect)) yield `effect twice: ${effect}`;
    if (!expected.has(effect)) yield `stray effect: ${effect}`;
    if (entry.undoes && entry.undoes !== keys.get(effectOf({ ...entry, kind: 'call' }))) {
      yield `undid nothing: ${effect}`;
    }
    keys.set(effect, entry.key);
  }
  for (const effect of expected) if (!keys.has(effect)) yield `effect missing: ${effect}`;
}

/** For each fault: the calls under way that it hit, and how soon the last repeat of one began. */
export function impactsOf(log: Line[]) {
  const underWay = new Map<string, Start>();
  const latest = new Map<string, Start>();
  const impacts = [];
  for (const [index, line] of log.entries()) {
    if (line.type === 'start') {
      underWay.set(line.callId, line);
      latest.set(effectKeyOf(line), line);
    } else if (line.type === 'end') underWay.delete(line.callId);
    if (line.type !== 'fault') continue;

    const hit = [...underWay.values()].filter(({ pid }) => pid === (line.pid ?? pid));
    const impact = { ...line, hit: hit.length, repeated: 0, slowestMillis: 0 };
    // A call that had ended, but was not yet recorded, is repeated too.
    const waiting = new Set([...latest].filter(([, { pid }]) => pid === line.pid).map(([s]) => s));
    for (const later of log.slice(index)) {
      if (later.type !== 'start' || !waiting.delete(effectKeyOf(later))) continue;
      impact.repeated++;
      impact.slowestMillis = later.at - line.at;
    }
    impacts.push(impact);
    if (line.fault === 'SIGKILL') for (const { callId } of hit) underWay.delete(callId);
  }
  return impacts;
}

function* checkFaults(log: Line[], recoveryMillis: number) {
  const impacts = impactsOf(log);
  for (const kind of new Set(impacts.map(({ fault }) => fault))) {
    const told = impacts.some(
      ({ fault, hit, pid, repeated }) => fault === kind && hit > 0 && (!pid || repeated > 0),
    );
    if (!told) yield `harmless: no ${kind} hit a call, so it proves nothing`;
  }
  for (const { fault, slowestMillis } of impacts) {
    if (fault === 'SIGKILL' && slowestMillis > recoveryMillis) {
      yield `slow: a killed worker's run went on after ${slowestMillis} ms, not within ${recoveryMillis}`;
    }
  }
}

/** A long run's contract is stored with its input, which leaves one record for the receipt. */
function* checkSizes({ recordSizes }: Evidence) {
  for (const [runId, sizes] of Object.entries(recordSizes)) {
    const { length } = sizes.filter((size) => size >= LARGE_VALUE_LENGTH);
    if (length > 1) yield `stored twice: ${runId} has ${length} records with a large value`;
  }
}

/** The long runs that more than one process has made calls for. */
export function movedLongRuns(log: Line[]): string[] {
  const firstPids = new Map<string, number>();
  const moved = new Set<string>();
  for (const line of log) {
    if (line.type !== 'start' || !isLong(line.runId)) continue;
    if (!firstPids.has(line.runId)) firstPids.set(line.runId, line.pid);
    if (firstPids.get(line.runId) !== line.pid) moved.add(line.runId);
  }
  return [...moved];
}

function* checkReach({ log, plannedCuts }: Evidence) {
  if (movedLongRuns(log).length === 0) yield 'never moved: no long run changed its worker';
  for (const cut of plannedCuts) {
    if (!log.some((line) => line.type === 'cut' && line.cut === cut)) yield `never cut: ${cut}`;
  }
}

/** Each broken promise, as a line that begins with its kind. */
export function findBreaches(evidence: Evidence, recoveryMillis = Infinity): string[] {
  return [
    ...checkRuns(evidence),
    ...checkCalls(evidence.log),
    ...checkLedger(evidence),
    ...checkSizes(evidence),
    ...checkReach(evidence),
    ...checkFaults(evidence.log, recoveryMillis),
  ];
}
