import { useEffect, useState } from 'react';
import { hasEnded } from '../api/queries.js';
import type { RunInfo } from '../api/types.js';
import { formatDuration } from './format.js';

const LOCAL = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export function Time({ at }: { at: number }) {
  const date = new Date(at);
  if (Number.isNaN(date.getTime())) return 'the far future';
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {LOCAL.format(date)}
    </time>
  );
}

export function useNow(ticking: boolean): number {
  const [, tick] = useState(0);
  useEffect(() => {
    if (!ticking) return undefined;
    const timer = setInterval(() => tick((ticks) => ticks + 1), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}

export function RunDuration({ run }: { run: RunInfo }) {
  const now = useNow(!hasEnded(run));
  return run.startedAt === null ? '–' : formatDuration((run.endedAt ?? now) - run.startedAt);
}
