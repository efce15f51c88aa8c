import type { ContenderKind, SettingsOf } from '../contenders/index.js';
import type { Environment } from './environment.js';
import { ratios, summarize, type Summary } from './statistics.js';

/** One process of a case. Its settings travel as JSON. */
export type ContenderSpec = {
  [Kind in ContenderKind]: {
    readonly name: string;
    readonly kind: Kind;
    readonly settings: SettingsOf<Kind>;
    /** It needs the packages of apps/bench/peers. */
    readonly peer?: boolean;
    /** It would take CPU from the others between its turns, so it is frozen then. */
    readonly busyWhenIdle?: boolean;
  };
}[ContenderKind];

/** One figure of one contender, round by round. It is empty for a contender that was left out. */
export type Series = (contender: string, figure: string) => number[];

export interface Case {
  readonly name: string;
  /** One long sample, which warms itself up, in place of rounds. */
  readonly once?: boolean;
  /** Default: 2. */
  readonly warmUpRounds?: number;
  /** Default: 1. With many short turns, a swing in the machine's speed meets all contenders alike. */
  readonly turnsPerRound?: number;
  contenders(environment: Environment): ContenderSpec[] | Promise<ContenderSpec[]>;
  rows(series: Series): ReportRow[];
}

export interface ReportRow {
  readonly title: string;
  readonly unit: string;
  readonly ours: Summary;
  readonly against?: Summary & { readonly name: string };
  readonly ratio?: Summary;
}

interface Measured {
  readonly title: string;
  readonly unit: string;
  readonly ours: readonly number[];
}

export function figureRow({ title, unit, ours }: Measured): ReportRow {
  return { title, unit, ours: summarize(ours) };
}

export function ratioRow({
  title,
  unit,
  ours,
  against: name,
  theirs,
}: Measured & {
  readonly against: string;
  readonly theirs: readonly number[];
}): ReportRow {
  const row = figureRow({ title, unit, ours });
  if (theirs.length === 0) return row;
  const ratio = summarize(ratios(ours, theirs));
  const against = { name, ...summarize(theirs) };
  return { ...row, against, ratio };
}
