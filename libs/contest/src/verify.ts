import type { Diagnostic, FlowDefinition, FlowDefinitionResolver } from '../../core/src/index.js';
import { walkSteps, type Problem } from '../../core/src/internal.js';
import { suggestName } from '../../platform/src/internal.js';
import type { ModuleCatalog } from '../../runtime/src/internal.js';
import { byPlace } from '../../analysis/src/internal.js';
import {
  shapeOfContract,
  shapeOfJsonSchema,
  type Shape,
} from '../../analysis/src/verifier/shape.js';
import type { ContestDefinition, MetricDefinition } from './definition.js';
import type { LoadedContests } from './load.js';

/** The `module` under which contests are steps. */
export const CONTEST_MODULE = 'contest';

/** What contests may name. A kind of name that is left out is not checked. */
export interface Surroundings {
  readonly flows: FlowDefinitionResolver;
  /** A flow that does not resolve is then no mistake. */
  readonly hasOtherFlows?: boolean;
  readonly catalog?: ModuleCatalog;
  readonly modelNames?: readonly string[];
}

type Fault = Omit<Problem, 'at'>;

const TEAM_INPUT = ['task', 'round', 'history', 'standings'];
const METRIC_INPUT = ['task', 'submission'];
const quote = (name: string) => JSON.stringify(name);

function unknown(kind: string, name: string, known?: Iterable<string>, owner = 'There is'): Fault {
  const suggestion = known && suggestName(name, known);
  return { code: `unknown-${kind}`, message: `${owner} no ${kind} ${quote(name)}`, suggestion };
}

function* checkInput(label: string, takes: Shape, given: string[], refusesOthers: boolean) {
  const suggestion = `It is given exactly these: ${given.join(', ')}.`;
  const needed = [...takes.required].filter((key) => !given.includes(key));
  if (needed.length > 0) {
    const message = `${label} requires ${needed.map(quote).join(', ')}, which a contest does not give`;
    yield { code: 'missing-input', message, suggestion };
  }
  const refused = given.filter((key) => !takes.allows(key));
  if (refusesOthers && refused.length > 0) {
    const message = `${label} refuses ${refused.map(quote).join(', ')}`;
    yield { code: 'unknown-input', message, suggestion };
  }
}

function* checkMetric(metric: MetricDefinition, { catalog, modelNames }: Surroundings) {
  if ('model' in metric) {
    if (!metric.model || !modelNames || modelNames.includes(metric.model)) return;
    yield { key: 'model', ...unknown('model', metric.model, modelNames) };
    return;
  }
  const { module, operation } = metric;
  if (!catalog || !module || !operation) return;
  const operations = catalog.get(module);
  const info = operations?.get(operation);
  if (!operations) yield { key: 'module', ...unknown('module', module, catalog.keys()) };
  else if (!info) {
    const owner = `The module ${quote(module)} has`;
    yield { key: 'operation', ...unknown('operation', operation, operations.keys(), owner) };
  }
  const takes = shapeOfContract(info?.input, 'input');
  const gives = shapeOfContract(info?.output, 'output');
  const label = `The input schema of ${module}.${operation}`;
  for (const fault of takes ? checkInput(label, takes, METRIC_INPUT, takes.closed) : []) {
    yield { key: 'operation', ...fault };
  }
  if (gives?.closed && !gives.allows('score')) {
    const message = `The output schema of ${module}.${operation} has no "score"`;
    yield { key: 'operation', code: 'unknown-output', message };
  }
}

/** A flow and every sub-flow that it leads to. */
async function reachedFrom(name: string, flows: FlowDefinitionResolver): Promise<FlowDefinition[]> {
  const reached: FlowDefinition[] = [];
  const names = new Set([name]);
  for (const each of names) {
    const flow = await flows.resolve(each);
    if (!flow) continue;
    reached.push(flow);
    for (const { step } of walkSteps(flow.steps)) if ('flow' in step) names.add(step.flow);
  }
  return reached;
}

const stepsOf = (flow: FlowDefinition) => Array.from(walkSteps(flow.steps), ({ step }) => step);

function* checkTeamFlow(reached: readonly FlowDefinition[]): Generator<Fault> {
  const { name, output = {}, inputSchema } = reached[0]!;
  if (!Object.hasOwn(output, 'submission')) {
    const message = `The flow ${quote(name)} has no "submission" in its output`;
    yield { code: 'no-submission', message, suggestion: "Add output: { submission: '${…}' }." };
  }
  if (inputSchema) {
    const label = `The inputSchema of the flow ${quote(name)}`;
    yield* checkInput(label, shapeOfJsonSchema(inputSchema), TEAM_INPUT, true);
  }
  for (const flow of reached) {
    const waiting = stepsOf(flow).find((step) => 'waitFor' in step);
    if (!waiting) continue;
    const message = `Step ${quote(waiting.name)} of the flow ${quote(flow.name)} has waitFor, which a team cannot use: its runs are not durable`;
    yield { code: 'durable-only', message };
  }
}

const contestsCalledBy = (flow: FlowDefinition): string[] =>
  stepsOf(flow)
    .flatMap((step) => ('module' in step ? [step, step.compensate] : []))
    .flatMap((call) => (call?.module === CONTEST_MODULE ? call.operation : []));

interface Call {
  readonly from: string;
  readonly flow: string;
  readonly to: string;
}

/** The shortest way by which `first` leads back to its own contest. */
function cycleThrough(first: Call, calls: readonly Call[]): Call[] | undefined {
  const ways = new Map([[first.to, [first]]]);
  for (const [contest, way] of ways) {
    if (contest === first.from) return way;
    for (const call of calls) {
      if (call.from === contest && !ways.has(call.to)) ways.set(call.to, [...way, call]);
    }
  }
  return undefined;
}

/** Everything that is wrong with the contests, that of their loading included. */
export async function verifyContests(
  loaded: LoadedContests,
  surroundings: Surroundings,
): Promise<Diagnostic[]> {
  const { flows, hasOtherFlows } = surroundings;
  const diagnostics = [...loaded.diagnostics];
  const calls: (Call & { report(fault: Fault): void })[] = [];

  for (const contest of loaded.contests) {
    const from = contest.definition.contest;
    const { teams = [], metrics = [] } = contest.definition as Partial<ContestDefinition>;
    for (const [index, team] of teams.entries()) {
      const flow = team?.flow;
      if (!flow) continue;
      const report = (fault: Fault) =>
        diagnostics.push(contest.diagnose({ ...fault, at: ['teams', index, 'flow'] }));
      const reached = await reachedFrom(flow, flows);
      if (reached.length > 0) for (const fault of checkTeamFlow(reached)) report(fault);
      else if (!hasOtherFlows) report(unknown('flow', flow, flows.names?.()));
      for (const to of new Set(reached.flatMap(contestsCalledBy)))
        calls.push({ from, flow, to, report });
    }
    for (const [index, metric] of metrics.entries()) {
      for (const { key, ...fault } of metric ? checkMetric(metric, surroundings) : []) {
        diagnostics.push(contest.diagnose({ ...fault, at: ['metrics', index, key] }));
      }
    }
  }

  for (const call of calls) {
    const way = cycleThrough(call, calls)?.map(({ flow, to }) => `flow ${flow} → contest ${to}`);
    if (!way) continue;
    const message = `The contest would run itself: contest ${call.from} → ${way.join(' → ')}`;
    call.report({ code: 'contest-cycle', message });
  }
  return diagnostics.sort(byPlace);
}
