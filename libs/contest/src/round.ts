import { StepExecutionException } from '../../core/src/index.js';
import type { Clock, FlowDefinition, FlowEngine, FlowResult } from '../../core/src/index.js';
import type { MetricDefinition } from './definition.js';
import { addUsage, readScore, readUsage, type Metric, type Usage } from './metric.js';
import type { RoundResult } from './results.js';
import { tidy, type Team } from './team.js';

export interface Standing {
  readonly teamId: string;
  readonly rank: number;
  readonly score: number;
}

/** What all the rounds of one execution share. */
export interface Arena {
  readonly executionId: string;
  readonly task: unknown;
  readonly clock: Clock;
  readonly metrics: readonly MetricDefinition[];
  readonly models: ReadonlyMap<string, Metric>;
  /** By metric name: a flow of one step, so that the operation is called and traced like any other. */
  readonly metricFlows: ReadonlyMap<string, FlowDefinition>;
  readonly teamFlows: ReadonlyMap<string, FlowDefinition>;
  execute(
    flow: FlowDefinition,
    input: object,
    options: { runId: string; signal: AbortSignal },
  ): ReturnType<FlowEngine['execute']>;
}

export function metricFlow(
  contest: string,
  { name, module, operation }: { name: string; module: string; operation: string },
  sensitive: readonly string[],
): FlowDefinition {
  const input = { task: '${task}', submission: '${submission}' };
  const output = { score: '${score}', feedback: '${feedback}', usage: '${usage}' };
  const steps = [{ name, module, operation, input, output }];
  return { name: `${contest}/${name}`, evaluator: 'flat', sensitive, steps, output };
}

/** Runs a team's flow once and scores what it submits. Throws the reason when it cannot. */
export async function playRound(
  arena: Arena,
  team: Team,
  standings: readonly Standing[],
  signal: AbortSignal,
): Promise<{ result: RoundResult; run: FlowResult }> {
  const { task, clock, executionId } = arena;
  const round = team.rounds.length + 1;
  const runId = `${executionId}/${team.id}/${round}`;
  const startTime = clock.now();
  const usages: Usage[] = [];
  const spend = (usage: Usage) => void (usages.push(usage), team.usages.push(usage));

  const history = team.rounds.map(({ round, submission, score, metrics, feedback }) => {
    return { round, submission, score, metrics, feedback };
  });
  const others = standings.filter(({ teamId }) => teamId !== team.id);
  const input = { task, round, history, standings: others };
  const run = await arena.execute(arena.teamFlows.get(team.flow)!, input, { runId, signal });
  const { submission, usage } = run.output;
  spend(readUsage(`The flow "${team.flow}"`, usage));
  if (submission === undefined || submission === null) {
    const text = `The flow "${team.flow}" must give a submission in its output, but gave none`;
    throw new StepExecutionException(text, { code: 'NO_SUBMISSION' });
  }

  const score = async (metric: MetricDefinition, index: number) => {
    const subject = { task, submission };
    const answer =
      'model' in metric
        ? await arena.models
            .get(metric.model)!
            .score(subject, { criteria: metric.criteria, signal })
        : (
            await arena.execute(arena.metricFlows.get(metric.name)!, subject, {
              runId: `${runId}/metric-${index}`,
              signal,
            })
          ).output;
    const { score, feedback, usage } = readScore(metric.name, answer);
    spend(usage);
    return { name: metric.name, weight: metric.weight ?? 1, score, feedback };
  };
  signal.throwIfAborted();
  // All are left to settle, so that the reason does not depend on which failed sooner.
  const metrics = (await Promise.allSettled(arena.metrics.map(score))).map((settled) => {
    if (settled.status === 'rejected') throw settled.reason;
    return settled.value;
  });

  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  const result = {
    round,
    runId,
    submission,
    score: tidy(
      sum(metrics.map(({ score, weight }) => score * weight)) /
        sum(metrics.map(({ weight }) => weight)),
    ),
    metrics,
    feedback: metrics
      .flatMap(({ name, feedback }) => (feedback ? `${name}: ${feedback}` : []))
      .join('\n'),
    usage: addUsage(usages),
    startTime,
    endTime: clock.now(),
  };
  return { result, run };
}
