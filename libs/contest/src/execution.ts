import { setMaxListeners } from 'node:events';
import { toFlowError } from '../../core/src/internal.js';
import { startTimer } from '../../platform/src/internal.js';
import { StepExecutionException, type FlowError } from '../../core/src/index.js';
import { nextTurn } from '../../platform/src/internal.js';
import type { ContestDefinition } from './definition.js';
import { addUsage } from './metric.js';
import type { ContestSummary, FailureReason, RoundResult } from './results.js';
import { playRound, type Arena, type Standing } from './round.js';
import { ranked, Team } from './team.js';

export interface ExecutionSetup {
  readonly definition: ContestDefinition;
  readonly arena: Arena;
  readonly teamTimeoutMillis: number;
  readonly signal: AbortSignal;
  /** How long a contest that was ended still waits for its saves. */
  readonly graceMillis: number;
  /** Never rejects. Gives whether the round is safe. */
  save(team: Team, result: RoundResult): Promise<boolean>;
}

/** Work that never waits would otherwise keep a cancellation from arriving. */
const ROUNDS_PER_TURN = 20;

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
  private readonly saves: Promise<unknown>[] = [];
  private readonly startTime: number;
  private readonly timeoutMillis: number;
  private savedRounds = 0;
  private onEnd: (() => void) | undefined;
  private endedBy: FlowError | undefined;

  constructor(private readonly setup: ExecutionSetup) {
    this.teams = setup.definition.teams.map((team, order) => new Team(team, order));
    this.startTime = setup.arena.clock.now();
    this.timeoutMillis = setup.definition.timeoutMillis ?? 3_600_000;
  }

  async run(): Promise<ContestSummary> {
    const { definition, arena, signal } = this.setup;
    const cancel = () =>
      this.end('CANCELLED', `The contest "${definition.contest}" was cancelled`, signal.reason);
    const cancelTimer = startTimer(arena.clock, this.timeoutMillis, () => this.timeOut());
    if (signal.aborted) cancel();
    signal.addEventListener('abort', cancel);
    try {
      for (let round = 1; this.teams.some(({ stopReason }) => !stopReason); round++) {
        if (round % ROUNDS_PER_TURN === 0) await nextTurn();
        await this.playAll();
      }
      // From here on the result stands: a cancellation only shortens the wait for the store.
      const { endedBy } = this;
      const endTime = arena.clock.now();
      await this.awaitSaves();
      if (endedBy?.code === 'CANCELLED') throw endedBy;
      return this.summarise(endTime);
    } finally {
      cancelTimer();
      signal.removeEventListener('abort', cancel);
    }
  }

  /** A store that hangs must not hold the contest past its limit. */
  private async awaitSaves(): Promise<void> {
    const { arena, graceMillis } = this.setup;
    let cancelTimer: (() => void) | undefined;
    await new Promise<void>((resolve) => {
      this.onEnd = () => (cancelTimer ??= startTimer(arena.clock, graceMillis, resolve));
      if (this.endedBy) this.onEnd();
      void Promise.all(this.saves).then(() => resolve());
    });
    this.onEnd = undefined;
    cancelTimer?.();
  }

  private checkDeadline(): void {
    if (this.setup.arena.clock.now() - this.startTime > this.timeoutMillis) this.timeOut();
  }

  private timeOut(): void {
    const text = `The contest did not end within its timeoutMillis of ${this.timeoutMillis}`;
    this.end('CONTEST_TIMEOUT', text);
  }

  private end(code: string, message: string, cause?: unknown): void {
    this.endedBy ??= new StepExecutionException(message, { code, cause });
    for (const controller of this.playing) controller.abort(this.endedBy);
    this.onEnd?.();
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
    const { definition, arena, teamTimeoutMillis } = this.setup;
    const controller = new AbortController();
    const { signal } = controller;
    // Every metric listens.
    setMaxListeners(0, signal);
    const timeOut = () => {
      const text = `The team did not finish within its teamTimeoutMillis of ${teamTimeoutMillis}`;
      controller.abort(new StepExecutionException(text, { code: 'TEAM_TIMEOUT' }));
    };
    const startTime = arena.clock.now();
    const left = teamTimeoutMillis - team.spentMillis;
    const cancelTimer = startTimer(arena.clock, left, timeOut);
    this.checkDeadline();
    if (this.endedBy) controller.abort(this.endedBy);
    else if (left <= 0) timeOut();
    this.playing.add(controller);
    try {
      signal.throwIfAborted();
      const result = await until(signal, playRound(arena, team, standings, signal));
      // Work that never lets a timer through is held to the limit as well.
      if (result.endTime - startTime > left) timeOut();
      this.checkDeadline();
      signal.throwIfAborted();
      team.add(result, definition.rounds ?? {});
      this.saves.push(this.setup.save(team, result).then((saved) => saved && this.savedRounds++));
    } catch (thrown) {
      const { kind, code, message } = toFlowError(thrown);
      const timedOut: FailureReason =
        signal.reason === this.endedBy ? 'contestTimeout' : 'teamTimeout';
      team.fail({
        round: team.rounds.length + 1,
        reason: signal.aborted ? timedOut : 'error',
        message: arena.secrets.scrub(message),
        kind,
        ...(code !== undefined && { code }),
      });
    } finally {
      cancelTimer();
      this.playing.delete(controller);
      team.spentMillis += arena.clock.now() - startTime;
    }
  }

  private summarise(endTime: number): ContestSummary {
    const { startTime } = this;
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
      unsavedRounds: this.saves.length - this.savedRounds,
      usage: addUsage(this.teams.flatMap(({ usages }) => usages)),
      startTime,
      endTime,
      durationMillis: endTime - startTime,
    };
  }
}
