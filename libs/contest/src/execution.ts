import { after, toFlowError } from '../../core/src/extension.js';
import { StepExecutionException, type FlowError, type FlowResult } from '../../core/src/index.js';
import type { Mask } from '../../core/src/internal.js';
import type { ContestDefinition } from './definition.js';
import { addUsage } from './metric.js';
import type { ContestSummary, FailureReason, RoundResult } from './results.js';
import { playRound, type Arena, type Standing } from './round.js';
import { ranked, Team } from './team.js';

export interface ExecutionSetup {
  readonly definition: ContestDefinition;
  readonly arena: Arena;
  readonly teamTimeoutMillis: number;
  readonly signal: AbortSignal | undefined;
  readonly mask: Mask | undefined;
  /** Never rejects. Gives whether the round is safe. */
  save(team: Team, result: RoundResult, run: FlowResult): Promise<boolean>;
}

/** Rejects as soon as `signal` aborts, so that work which ignores it cannot hold up the contest. */
function until<Value>(signal: AbortSignal, work: Promise<Value>): Promise<Value> {
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', () => reject(signal.reason as Error), { once: true });
    work.then(resolve, reject);
  });
}

/** One execution of a contest. Its rounds go in step, so no standing depends on timing. */
export class ContestExecution {
  private readonly teams: Team[];
  private readonly playing = new Set<AbortController>();
  private readonly saves: Promise<boolean>[] = [];
  private endedBy: FlowError | undefined;

  constructor(private readonly setup: ExecutionSetup) {
    this.teams = setup.definition.teams.map((team, order) => new Team(team, order));
  }

  async run(): Promise<ContestSummary> {
    const { definition, arena, signal } = this.setup;
    const { contest, timeoutMillis = 3_600_000 } = definition;
    const startTime = arena.clock.now();
    const cancel = () =>
      this.end('CANCELLED', `The contest "${contest}" was cancelled`, signal?.reason);
    const cancelTimer = after(arena.clock, timeoutMillis, () =>
      this.end(
        'CONTEST_TIMEOUT',
        `The contest did not end within its timeoutMillis of ${timeoutMillis}`,
      ),
    );
    if (signal?.aborted) cancel();
    signal?.addEventListener('abort', cancel);
    try {
      while (this.teams.some(({ stopReason }) => !stopReason)) await this.playAll();
    } finally {
      cancelTimer();
      signal?.removeEventListener('abort', cancel);
    }
    const endTime = arena.clock.now();
    const unsavedRounds = (await Promise.all(this.saves)).filter((saved) => !saved).length;
    if (this.endedBy?.code === 'CANCELLED') throw this.endedBy;
    return this.summarise(startTime, endTime, unsavedRounds);
  }

  private end(code: string, message: string, cause?: unknown): void {
    this.endedBy ??= new StepExecutionException(message, { code, cause });
    for (const controller of this.playing) controller.abort(this.endedBy);
  }

  private async playAll(): Promise<void> {
    const { maxConcurrentTeams = 5 } = this.setup.definition;
    const standings = ranked(this.teams).map(({ id, best }, index) => {
      return { teamId: id, rank: index + 1, score: best!.score };
    });
    const waiting = this.teams.filter(({ stopReason }) => !stopReason);
    const lane = async () => {
      for (let team = waiting.shift(); team; team = waiting.shift())
        await this.play(team, standings);
    };
    await Promise.all(Array.from({ length: Math.min(maxConcurrentTeams, waiting.length) }, lane));
  }

  private async play(team: Team, standings: readonly Standing[]): Promise<void> {
    const { definition, arena, teamTimeoutMillis, mask } = this.setup;
    const controller = new AbortController();
    const { signal } = controller;
    const timeOut = () => {
      const text = `The team did not finish within its teamTimeoutMillis of ${teamTimeoutMillis}`;
      controller.abort(new StepExecutionException(text, { code: 'TEAM_TIMEOUT' }));
    };
    const startTime = arena.clock.now();
    const left = teamTimeoutMillis - team.spentMillis;
    const cancelTimer = after(arena.clock, left, timeOut);
    if (this.endedBy) controller.abort(this.endedBy);
    else if (left <= 0) timeOut();
    this.playing.add(controller);
    try {
      signal.throwIfAborted();
      const { result, run } = await until(signal, playRound(arena, team, standings, signal));
      // Work that never lets a timer through is held to the limit as well.
      if (result.endTime - startTime > left) timeOut();
      signal.throwIfAborted();
      team.add(result, definition.rounds ?? {});
      this.saves.push(this.setup.save(team, result, run));
    } catch (thrown) {
      const { kind, code, message } = toFlowError(thrown);
      const timedOut: FailureReason =
        signal.reason === this.endedBy ? 'contestTimeout' : 'teamTimeout';
      team.fail({
        round: team.rounds.length + 1,
        reason: signal.aborted ? timedOut : 'error',
        message: mask?.scrub(message) ?? message,
        kind,
        ...(code !== undefined && { code }),
      });
    } finally {
      cancelTimer();
      this.playing.delete(controller);
      team.spentMillis += arena.clock.now() - startTime;
    }
  }

  private summarise(startTime: number, endTime: number, unsavedRounds: number): ContestSummary {
    const { definition, arena } = this.setup;
    const teamResults = ranked(this.teams).map((team, index) => team.toResult(index + 1));
    const failedTeams = this.teams.flatMap(({ failure }) => failure ?? []);
    const [best] = teamResults;
    return {
      executionId: arena.executionId,
      contest: definition.contest,
      task: arena.task,
      status: !best ? 'failed' : failedTeams.length > 0 ? 'partial' : 'completed',
      teamResults,
      bestTeamId: best?.teamId ?? null,
      bestScore: best?.score ?? null,
      bestSubmission: best ? best.submission : null,
      failedTeams,
      unsavedRounds,
      usage: addUsage(this.teams.flatMap(({ usages }) => usages)),
      startTime,
      endTime,
      durationMillis: endTime - startTime,
    };
  }
}
