import { SystemException } from '../../../core/src/index.js';
import { describeValue } from '../../../core/src/internal.js';
import type { FlowStore } from '../../../durable/src/contracts/run-store.js';
import type { Submission } from '../results.js';
import { checked, MAX_ROWS, NAME, RANKING_OPTIONS, SUBMISSION } from './checks.js';
import {
  CREATE_LEADER_BOARD_STORE,
  type ExecutionHeader,
  type ExecutionPosition,
  type LeaderBoardStore,
  type Ranking,
  type TeamPerformance,
} from './store.js';

export interface RankingOptions {
  /** Default: all executions. */
  readonly executionId?: string;
  /** From 1 to 1000. Default: 100. */
  readonly limit?: number;
}

function storeOf(handle: FlowStore): LeaderBoardStore {
  const create = (Object(handle) as Record<symbol, unknown>)[CREATE_LEADER_BOARD_STORE];
  if (typeof create === 'function') return (create as () => LeaderBoardStore)();
  // A string is not shown, as it may be a connection string.
  const found = typeof handle === 'string' ? 'a string' : describeValue(handle);
  throw new TypeError(
    `The option store must come from sqliteStore() or postgresStore(), but is ${found}`,
  );
}

/** The record of every scored round. Ties go to the earlier round, then the team written first. */
export class LeaderBoard {
  private readonly store: LeaderBoardStore | undefined;

  /** With no store, nothing is saved. */
  constructor(store: FlowStore | undefined) {
    this.store = store === undefined ? undefined : storeOf(store);
  }

  /** @internal */
  get saves(): boolean {
    return this.store !== undefined;
  }

  /** @internal */
  async open(): Promise<void> {
    await this.store?.open();
  }

  /** @internal */
  async close(): Promise<void> {
    await this.store?.close();
  }

  /** Saves a round, in place of any with the same contest, execution, team and number. */
  async addSubmission(submission: Submission): Promise<void> {
    const sound = checked('addSubmission', 'entry', SUBMISSION, submission);
    await this.store?.save(sound);
  }

  /** Each team's best round, best first. */
  async getRankings(contest: string, options: RankingOptions = {}): Promise<Ranking[]> {
    checked('getRankings', 'contest', NAME, contest);
    const { executionId, limit = 100 } = checked(
      'getRankings',
      'options',
      RANKING_OPTIONS,
      options,
    );
    const best = await this.reader().best(contest, { executionId, limit });
    return best.map((round, index) => ({ rank: index + 1, ...round }));
  }

  /** Every team that has a saved round, by wins and then by mean score. */
  getTeamPerformance(contest: string): Promise<TeamPerformance[]>;
  /** `undefined` for a team that has no saved round. */
  getTeamPerformance(contest: string, teamId: string): Promise<TeamPerformance | undefined>;
  async getTeamPerformance(contest: string, teamId?: string) {
    checked('getTeamPerformance', 'contest', NAME, contest);
    if (teamId !== undefined) checked('getTeamPerformance', 'teamId', NAME, teamId);
    const teams = await this.reader().performance(contest, { teamId, limit: MAX_ROWS });
    return teamId === undefined ? teams : teams[0];
  }

  /** @internal Newest first. */
  async listExecutions(
    contest: string,
    query: { after?: ExecutionPosition; limit: number },
  ): Promise<ExecutionHeader[]> {
    return this.reader().executions(contest, query);
  }

  /** @internal By round, and then by the order of the teams. */
  async listRounds(
    contest: string,
    query: { executionId: string; offset: number; limit: number },
  ): Promise<Submission[]> {
    return this.reader().rounds(contest, query);
  }

  private reader(): LeaderBoardStore {
    if (this.store) return this.store;
    throw new SystemException(
      'The leader board has no store, so no round has been saved. Give ContestModule the option store, from sqliteStore() or postgresStore().',
      { code: 'LEADER_BOARD_OFF' },
    );
  }
}
