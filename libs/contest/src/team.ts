import type { RoundRules, TeamDefinition } from './definition.js';
import { addUsage, type Usage } from './metric.js';
import type { FailedTeam, RoundResult, StopReason, TeamResult } from './results.js';

/** Removes floating-point error, so that equal scores tie whatever order they were summed in. */
export const toNineDecimals = (score: number): number => Math.round(score * 1e9) / 1e9;

/** One team's state in one execution of a contest. */
export class Team {
  readonly id: string;
  readonly name: string;
  readonly flow: string;
  readonly rounds: RoundResult[] = [];
  /** All that it is known to have used, failed rounds included. */
  readonly usages: Usage[] = [];
  best: RoundResult | undefined;
  spentMillis = 0;
  stopReason: StopReason | undefined;
  failure: FailedTeam | undefined;

  constructor(
    { id, name = id, flow }: TeamDefinition,
    /** Its position in the contest's list of teams, which breaks ties. */
    readonly order: number,
  ) {
    this.id = id;
    this.name = name;
    this.flow = flow;
  }

  /** Takes a scored round, and decides whether it was the last. */
  add(result: RoundResult, { min = 1, max = min, targetScore, minGain }: RoundRules): void {
    const gain = this.best ? toNineDecimals(result.score - this.best.score) : Infinity;
    if (!this.best || gain > 0) this.best = result;
    this.rounds.push(result);
    if (result.round < min) return;
    if (targetScore !== undefined && this.best.score >= targetScore)
      this.stopReason = 'targetScore';
    else if (minGain !== undefined && gain < minGain) this.stopReason = 'minGain';
    else if (result.round >= max) this.stopReason = 'maxRounds';
  }

  fail(failure: Omit<FailedTeam, 'teamId' | 'teamName'>): void {
    this.failure = { teamId: this.id, teamName: this.name, ...failure };
    this.stopReason = failure.reason;
  }

  toResult(rank: number): TeamResult {
    const { score, round, submission } = this.best!;
    return {
      rank,
      teamId: this.id,
      teamName: this.name,
      score,
      round,
      submission,
      rounds: this.rounds,
      stopReason: this.stopReason!,
      usage: addUsage(this.usages),
      durationMillis: this.spentMillis,
    };
  }
}

/** The teams that have a score, best first. Ties go to the earlier round, then the earlier team. */
export function ranked(teams: readonly Team[]): Team[] {
  return teams
    .filter(({ best }) => best !== undefined)
    .sort(
      (one, other) =>
        other.best!.score - one.best!.score ||
        one.best!.round - other.best!.round ||
        one.order - other.order,
    );
}
