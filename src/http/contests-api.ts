// The JSON of the routes for contests. Only types come from the contests' library.
import type { ContestDefinition } from '../../libs/contest/src/definition.js';
import type {
  ExecutionHeader,
  Ranking,
  TeamPerformance,
} from '../../libs/contest/src/leader-board/store.js';
import type { Submission } from '../../libs/contest/src/results.js';

export type { ContestDefinition, Submission };

/** A team's best round, without its content. */
export type Place = Omit<Ranking, 'contest' | 'submission' | 'metrics' | 'feedback'>;

/** `GET api/contests` */
export interface ContestList {
  /** False when the leader board has no store. */
  readonly saves: boolean;
  readonly contests: readonly ContestDefinition[];
}

/** `GET api/contests/:name?limit=&cursor=`. The query pages `executions`. */
export interface ContestDetail {
  readonly definition: ContestDefinition;
  readonly saves: boolean;
  readonly rankings: readonly Place[];
  readonly performance: readonly TeamPerformance[];
  readonly executions: readonly ExecutionHeader[];
  readonly nextCursor: string | null;
}

/** `GET api/contests/:name/executions/:id?limit=&offset=`. The query pages `rounds`. */
export interface ExecutionDetail {
  readonly contest: string;
  readonly executionId: string;
  readonly rankings: readonly Place[];
  /** By round, and then by the order of the teams. */
  readonly rounds: readonly Submission[];
  readonly nextOffset: number | null;
}
