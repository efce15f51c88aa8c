export type {
  ContestDefinition,
  MetricDefinition,
  RoundRules,
  TeamDefinition,
} from './definition.js';
export * from './leader-board/index.js';
export type { ContestSource } from './load.js';
export type { Metric, MetricCall, MetricScore, Usage } from './metric.js';
export { ContestOrchestrator, type ContestRunOptions } from './orchestrator.js';
export type {
  ContestSummary,
  FailedTeam,
  MetricResult,
  RoundResult,
  Submission,
  TeamResult,
} from './results.js';
export type { Standing } from './round.js';
