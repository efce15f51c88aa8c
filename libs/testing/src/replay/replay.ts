import { validateRecord, EMPTY, Run } from '../../../core/src/internal.js';
import type { Plan, Settings } from '../../../core/src/internal.js';
import { BusinessException } from '../../../core/src/index.js';
import type {
  FlowDefinition,
  FlowDefinitionResolver,
  StepTraceEntry,
} from '../../../core/src/index.js';
import type { FlowEngineOptions } from '../../../platform/src/index.js';
import { describeValue, isRecord } from '../../../core/src/internal.js';
import { refuseUnknownOptions } from '../../../platform/src/internal.js';
import { loadFlows, type FlowParser } from '../../../runtime/src/index.js';
import type { AnyFlowSource } from '../../../runtime/src/internal.js';
import { createEngine } from '../../../runtime/src/internal.js';
import { compare, type ReplayReport } from './compare.js';
import { InferredOrder } from './inferred-order.js';
import { ChoicePoints, type Choices } from './choice-points.js';
import { loopLengths, tolerateMasks } from './masked-plan.js';
import { traitsOfPlan, type PlanTraits } from './plan-traits.js';
import { RecordedAnswers } from './recorded-answer.js';
import { keyOf, readRecording, type Recording } from './recording.js';
import { RecordedOrder } from './recorded-order.js';
import { ReplayJournal } from './replay-journal.js';
import { play } from './scheduler.js';
import { hasWithheld } from './withheld.js';

export interface ReplayOptions extends Pick<
  FlowEngineOptions,
  'evaluator' | 'evaluators' | 'limits'
> {
  /** Where the sub-flows are: folders, files and definitions, or a resolver. */
  readonly flows?: readonly AnyFlowSource[] | FlowDefinitionResolver;
  readonly parser?: FlowParser;
}

type ReadFlows = (sources: readonly AnyFlowSource[]) => Required<FlowDefinitionResolver>;

interface Pass {
  readonly report: ReplayReport;
  /** Grows as the pass comes closer to the recording. */
  readonly score: number;
  readonly variations: Iterator<Choices, void>;
}

/** Bounds the search for other choices, in trace entries replayed. */
const MAX_ENTRIES = 100_000;
const MIN_PASSES = 20;
const MAX_PASSES = 1000;

function crash(error: unknown): never {
  throw error;
}

function playOnce(
  settings: Settings,
  plan: Plan,
  recording: Recording,
  traits: PlanTraits,
  choices: ChoicePoints,
  isDurable: boolean,
): Pass {
  const input = validateRecord('input', recording.input, settings);
  const answers = new RecordedAnswers(recording, traits, choices, settings);
  const journal = new ReplayJournal(recording, choices, answers, isDurable);
  const setup = { id: 'replay', plan, input, attributes: EMPTY, origin: { request: undefined } };
  const run = new Run(settings, { ...setup, values: settings, crash }, journal);
  const scheduler = recording.marks
    ? new RecordedOrder(run, journal, recording)
    : new InferredOrder(run, journal, recording, choices);
  // In process, a signal that is aborted from the start lets no step begin.
  const mayNotHaveBegun = !isDurable && recording.status === 'cancelled';
  if (mayNotHaveBegun && choices.pick('cancelled at the start', [false, true])) run.cancel();
  const end = play(run, journal, scheduler);
  const isExcused = (entry: StepTraceEntry) => {
    const key = keyOf(entry);
    if (journal.excused.has(key)) return true;
    return entry.skipped && scheduler.troubled && !recording.byKey.has(key);
  };
  // A run has no trace until it ends, so its export lists the attempts in the order of their records.
  const position = (entry: StepTraceEntry) => journal.endOrder.get(keyOf(entry))!;
  const { entries: written } = end.result.trace;
  const asRecorded = recording.marks && !recording.ended;
  const entries = asRecorded
    ? written.toSorted((one, other) => position(one) - position(other))
    : written;
  const report = compare(recording, { end, entries, isExcused, parkedOn: journal.parkedOn });
  const score = report.compared - journal.unreached.size;
  return { report, score, variations: choices.variations() };
}

/** Varies the choices of the best pass so far, until one matches or none is left to try. */
function search(playWith: (picks: Choices) => Pass, maxPasses: number): Pass {
  let best = playWith(new Map());
  const candidates = [best];
  const tried = new Set<string>();
  while (!best.report.matches && candidates.length > 0 && tried.size < maxPasses) {
    const { value: picks } = candidates[0]!.variations.next();
    if (!picks) {
      candidates.shift();
      continue;
    }
    const name = JSON.stringify([...picks].map(String).sort());
    if (tried.has(name)) continue;
    tried.add(name);
    const pass = playWith(picks);
    if (pass.report.matches || pass.score > best.score) best = pass;
    const place = candidates.findIndex(({ score }) => score < pass.score);
    candidates.splice(place < 0 ? candidates.length : place, 0, pass);
  }
  return best;
}

function refusedInput(settings: Settings, plan: Plan, recording: Recording) {
  try {
    plan.root.checkInput?.(validateRecord('input', recording.input, settings));
    return undefined;
  } catch (error) {
    if (!(error instanceof BusinessException)) throw error;
    const message = `The recorded input is now refused: ${error.message}`;
    return { kind: 'input', path: '', message, recorded: recording.input } as const;
  }
}

async function readFlowToReplay(flow: AnyFlowSource, read: ReadFlows): Promise<FlowDefinition> {
  if (typeof flow === 'string' ? flow === '' : !isRecord(flow as unknown)) {
    throw new TypeError(`The flow must be a file or a definition, but is ${describeValue(flow)}`);
  }
  const loaded = read([flow]);
  const names = loaded.names();
  if (names.length === 1) return (await loaded.resolve(names[0]!))!;
  throw new TypeError(`replay() takes one flow, but ${JSON.stringify(flow)} holds ${names.length}`);
}

/**
 * Runs a flow on the answers of a recorded run, and reports the first thing that it does
 * differently. It calls nothing and waits for nothing.
 *
 * `recorded` is a `FlowResult`, a `FlowFailedException`, or the parsed JSON of a result.
 */
export async function replay(
  recorded: unknown,
  flow: AnyFlowSource,
  options: ReplayOptions = {},
): Promise<ReplayReport> {
  refuseUnknownOptions('replay()', options, [
    'flows',
    'parser',
    'evaluator',
    'evaluators',
    'limits',
  ]);
  const recording = readRecording(recorded);
  const { flows = [], parser, ...engineOptions } = options;
  const read: ReadFlows = (sources) => loadFlows(sources, { parser, limits: options.limits });
  const { planner, settings } = createEngine({
    ...engineOptions,
    flows: Array.isArray(flows) ? read(flows) : (flows as FlowDefinitionResolver),
    invoker: { invoke: () => crash(new Error('A replay calls nothing')) },
  }).bareflowInterpreter;
  const planned = await planner.plan(await readFlowToReplay(flow, read));
  // The recording is masked already.
  const plan = { ...planned, createMask: undefined };
  const { input, entries } = recording;
  const masked = hasWithheld([input, entries.map(({ rawOutput, error }) => [rawOutput, error])]);
  const lengths = masked ? loopLengths(recording) : [];
  const traits = traitsOfPlan(plan);
  const planFor = (choices: ChoicePoints) =>
    masked ? tolerateMasks(plan, { choices, lengths, codes: traits.caughtCodes }) : plan;

  const difference = refusedInput(settings, planFor(new ChoicePoints(new Map())), recording);
  if (difference) return { matches: false, compared: 0, difference };
  const searchAs = (isDurable: boolean) => {
    const playWith = (picks: Choices) => {
      const choices = new ChoicePoints(picks);
      return playOnce(settings, planFor(choices), recording, traits, choices, isDurable);
    };
    return search(playWith, Math.min(MAX_PASSES, MIN_PASSES + MAX_ENTRIES / entries.length));
  };
  if (recording.marks) return searchAs(true).report;
  // A result does not say whether its run was a durable one.
  const inProcess = searchAs(false);
  if (inProcess.report.matches) return inProcess.report;
  const durable = searchAs(true);
  return (durable.report.matches || durable.score > inProcess.score ? durable : inProcess).report;
}
