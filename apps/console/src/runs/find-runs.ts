import { apiUrl, get, statusOf } from '../api/client.js';
import type { RunInfo, RunList } from '../api/types.js';

export const SCANNED_RUNS = 1000;
const MAX_PREFIXES = 5;

async function lookUp(runId: string, signal: AbortSignal): Promise<RunInfo[]> {
  // A browser would read these as relative path segments.
  if (runId === '.' || runId === '..') return [];
  try {
    return [await get<RunInfo>(apiUrl(['runs', runId], { limit: 1 }), signal)];
  } catch (error) {
    if ([400, 404, 414].includes(statusOf(error))) return [];
    throw error;
  }
}

async function latestRuns(signal: AbortSignal): Promise<RunInfo[]> {
  const runs: RunInfo[] = [];
  let cursor: string | null = null;
  let limit: number | undefined = 200;
  while (runs.length < SCANNED_RUNS) {
    try {
      const page: RunList = await get(apiUrl(['runs'], { cursor, limit }), signal);
      runs.push(...page.runs);
      cursor = page.nextCursor;
      if (cursor === null) break;
    } catch (error) {
      // The app may allow only smaller pages.
      if (statusOf(error) !== 400 || limit === undefined) throw error;
      limit = undefined;
    }
  }
  return runs;
}

/**
 * The store finds only whole ids. So that `1042` finds `order-1042` however old it is, the text is
 * also tried after each of the prefixes that the latest runs use.
 */
export async function findRuns(text: string, signal: AbortSignal): Promise<RunInfo[]> {
  const exact = await lookUp(text, signal);
  if (exact.length > 0) return exact;

  const part = text.replaceAll(/\s+/g, '-');
  const latest = await latestRuns(signal);
  const prefixes = new Set(
    latest.flatMap(({ runId }) => /^(?![\da-f]{8}-)(?:[a-z]+[-_:/])+/i.exec(runId)?.[0] ?? []),
  );
  const ids = [...prefixes].slice(0, MAX_PREFIXES).map((prefix) => prefix + part);
  if (part !== text) ids.push(part);
  const whole = await Promise.all(ids.map((id) => lookUp(id, signal)));
  const partial = latest.filter(({ runId }) =>
    [text, part].some((sought) => runId.toLowerCase().includes(sought.toLowerCase())),
  );
  return [...new Map([...whole.flat(), ...partial].map((run) => [run.runId, run])).values()];
}
