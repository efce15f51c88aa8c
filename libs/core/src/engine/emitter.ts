import type { EventDetails, FlowEvent, FlowEventType, StepFields } from '../events.js';
import {
  fieldsWithSecrets,
  hideFromEnumeration,
  MAX_SEARCHED_PER_STEP,
} from '../secrets/enumeration.js';
import type { Outcome, StepTraceEntry } from '../trace/entry.js';
import { SERIALIZE, Serializable, type Mask, type Serializer } from '../values/serialize.js';
import { notifyListener } from './notify.js';
import { ORIGIN, type RunOrigin } from './origin.js';
import type { Run } from './run.js';

const VALUE_FIELDS = ['input', 'evaluatedInput', 'rawOutput', 'mappedOutput', 'output'];

class RunEvent extends Serializable {
  [field: string]: unknown;
  readonly #run: Run;
  /** All its fields in order, if some are not enumerable. */
  #fields: [string, unknown][] | undefined;

  constructor(run: Run, type: FlowEventType, timestamp: number, step: StepFields | undefined) {
    super();
    this.#run = run;
    this.type = type;
    this.runId = run.id;
    this.flowName = run.flowName;
    this.sequence = run.events.sequence;
    this.timestamp = timestamp;
    if (step === undefined) return;
    this.stepName = step.stepName;
    this.path = step.path;
    this.module = step.module;
    this.operation = step.operation;
    this.attempt = step.attempt;
  }

  get [ORIGIN](): RunOrigin {
    return this.#run.origin;
  }

  static hideSecrets(event: RunEvent, mask: Mask): void {
    const secret = fieldsWithSecrets(event, VALUE_FIELDS, mask, MAX_SEARCHED_PER_STEP);
    if (secret.length === 0) return;
    event.#fields = Object.entries(event);
    hideFromEnumeration(event, secret);
  }

  [SERIALIZE](serializer: Serializer): unknown {
    const { mask } = this.#run;
    return Object.fromEntries(
      (this.#fields ?? Object.entries(this)).map(([key, value]) => [
        key,
        typeof value === 'object' ? serializer.serialize(value, mask) : value,
      ]),
    );
  }
}

type Details<Type extends FlowEventType> = Omit<EventDetails[Type], keyof StepFields>;
type Phase = `${'InputEvaluation' | 'Invoke' | 'OutputEvaluation'}${'Start' | 'End'}`;

/** Numbers a run's events, and builds them only when somebody listens. */
export class Emitter {
  /** The number of the last event. It advances whether or not anybody listens. */
  sequence = 0;
  /** Set while a run repeats what it has emitted before. Events are then neither sent nor counted. */
  muted = false;
  private listening = false;

  constructor(private readonly run: Run) {}

  /** The answer holds for the phases that follow without a wait between. */
  checkForListeners(): void {
    const { listener } = this.run.settings;
    this.listening = listener !== undefined && listener.idle !== true;
  }

  emit<Type extends FlowEventType>(
    type: Type,
    timestamp: number,
    step: StepFields | undefined,
    details?: Details<Type>,
  ): void {
    this.checkForListeners();
    if (!this.count()) return;
    const event = new RunEvent(this.run, type, timestamp, step);
    this.send(details ? Object.assign(event, details) : event);
  }

  // The next two serve every attempt, so they build nothing unless somebody listens.

  /** A compensation is announced as a whole, without its phases. */
  phase(type: Phase, timestamp: number, step: StepFields, outcome: Outcome): void {
    if (!outcome.compensation && this.count()) this.sendPhase(type, timestamp, step, outcome);
  }

  attemptEnded(step: StepFields, entry: StepTraceEntry): void {
    this.checkForListeners();
    if (!this.count()) return;
    const type = entry.compensation ? 'CompensationEnd' : 'StepEnd';
    const event = new RunEvent(this.run, type, entry.endTime, step);
    event.startTime = entry.startTime;
    event.entry = entry;
    this.send(event);
  }

  private sendPhase(type: Phase, timestamp: number, step: StepFields, outcome: Outcome): void {
    const event = new RunEvent(this.run, type, timestamp, step);
    if (type === 'InputEvaluationEnd') {
      event.startTime = outcome.startTime;
      event.evaluatedInput = outcome.evaluatedInput;
    } else if (type === 'InvokeEnd') {
      event.startTime = outcome.startTime;
      event.rawOutput = outcome.rawOutput;
    } else if (type === 'OutputEvaluationEnd') {
      event.startTime = timestamp;
      event.mappedOutput = outcome.mappedOutput;
    }
    this.send(event);
  }

  /** Numbers an event, and says whether it is wanted. */
  private count(): boolean {
    if (this.muted) return false;
    this.sequence++;
    return this.listening;
  }

  private send(event: RunEvent): void {
    const { listener, onListenerError } = this.run.settings;
    if (this.run.mask) RunEvent.hideSecrets(event, this.run.mask);
    notifyListener(listener!, Object.freeze(event) as unknown as FlowEvent, onListenerError);
  }
}
