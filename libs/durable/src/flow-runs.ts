import { randomUUID } from 'node:crypto';
import { validateId, toException, type RunResult } from '../../core/src/internal.js';
import type { FlowResult } from '../../core/src/index.js';
import type { Plan } from '../../core/src/internal.js';
import { refuseUnknownOptions, requireMethods } from '../../platform/src/internal.js';
import type { FlowName, FlowOutput } from '../../runtime/src/index.js';
import { compileSignalCheck, type SignalCheck } from '../../runtime/src/internal.js';
import type { FlowArguments, SignalArguments } from '../../runtime/src/internal.js';
import type { Lane } from './contracts/lane.js';
import { hasEnded, type StoredRun } from './contracts/run-store.js';
import { runError, unknownRun, UnreadableRun } from './errors.js';
import type { DurableHost } from './host.js';
import { JournalCursor } from './journal/journal-cursor.js';
import { listRuns } from './listing.js';
import { retryCompensations, retryRun } from './retry.js';
import type { RunFilter, RunInfo, RunPage, SignalOptions, StartOptions } from './run-info.js';
import { maxUnusedSignalBytes, readSignalKey, signalBytes } from './signal-limits.js';
import { toRunInfo } from './summary.js';

/**
 * Starts, watches and controls durable runs, from any process that shares the store. A refusal is a
 * `BusinessException` with the code `INVALID_INPUT`, `RUN_NOT_FOUND`, `RUN_CONFLICT`, `RUN_ENDED`,
 * `NOT_RETRYABLE` or `TOO_MANY_SIGNALS`.
 */
export class FlowRuns {
  readonly #host: DurableHost;
  readonly #signalChecks = new WeakMap<Plan, SignalCheck | undefined>();
  /** The ended runs that are being rebuilt. Callers that come together share one copy. */
  readonly #rebuilding = new Map<string, Promise<RunResult | undefined>>();

  /** @internal */
  constructor(host: DurableHost) {
    this.#host = host;
  }

  /** The run is on disk when this resolves. */
  start<Name extends FlowName>(
    flowName: Name,
    ...rest: FlowArguments<Name, StartOptions>
  ): Promise<{ runId: string }>;
  async start(
    flowName: string,
    input?: object,
    options: StartOptions = {},
  ): Promise<{ runId: string }> {
    const host = this.#host;
    const { codec, store, definitions, engine } = host.services;
    const { clock, generateRunId } = engine;
    refuseUnknownOptions('start()', options, ['runId', 'attributes', 'transaction']);
    const { transaction: within } = options;
    if (within !== undefined) requireMethods('transaction', within, 'query');
    const id = validateId('runId', options.runId ?? generateRunId());
    const frozenInput = codec.validateAndCopy('input', input);
    const attributes = codec.validateAndCopy('attributes', options.attributes);

    await host.ready();
    const plan = await host.plan(flowName);
    plan.root.checkInput?.(frozenInput, plan.createMask);
    // Refuses an invalid schema now: a run keeps its definition, so it could never take a signal.
    this.#signalCheck(plan);
    const baggage = host.environment.baggageFor?.(flowName);
    await definitions.save([plan], within);
    const cursor = new JournalCursor(host.services, id);
    const run = {
      id,
      uid: randomUUID(),
      flowName,
      definitionHash: definitions.hashOf(plan),
      input: cursor.encodeInput(frozenInput),
      attributes: codec.encode(id, 'attributes', { attributes, ...(baggage && { baggage }) }),
      createdAt: clock.now(),
    };
    const history = {
      id,
      plan,
      input: frozenInput,
      attributes,
      baggage,
      startedAt: run.createdAt,
      records: [],
    };
    const startedHere = within ? undefined : host.localWorker?.tryStart(run, { history, cursor });
    const existing = await (startedHere ?? store.create(run, { within }));

    if (existing && existing.flowName !== flowName) {
      throw runError(
        'RUN_CONFLICT',
        id,
        `exists already, as a run of the flow "${existing.flowName}"`,
      );
    }
    if (existing && !cursor.codec.sameInput(existing.input, run.input)) {
      throw runError('RUN_CONFLICT', id, 'exists already, with another input');
    }
    // A run in the caller's transaction is found by the first poll after the commit.
    if (!existing && !startedHere && !within) host.announce(`new:${flowName}`);
    return { runId: id };
  }

  /** Waits for the run's end, then settles as `execute` does. `signal` ends only the waiting. */
  async result<Name extends FlowName = never>(
    runId: string,
    options: { readonly signal?: AbortSignal } = {},
  ): Promise<FlowResult<FlowOutput<Name>>> {
    await this.#host.ready(validateId('runId', runId));
    let runResult: RunResult | undefined;
    if (this.#host.worker?.hasLease(runId)) runResult = await this.#untilEnd(runId, options.signal);
    while (!runResult) {
      runResult =
        (await this.#storedResult(runId)) ?? (await this.#untilEnd(runId, options.signal));
    }
    if (runResult.failure) throw toException(runResult.result, runResult.failure);
    return runResult.result;
  }

  /** Gives `undefined` for an unknown run. */
  async get(runId: string): Promise<RunInfo | undefined> {
    const { services } = this.#host;
    await this.#host.ready(validateId('runId', runId));
    const run = await services.store.get(runId);
    return run && toRunInfo(services, run);
  }

  async list(filter: RunFilter = {}): Promise<RunPage> {
    await this.#host.ready();
    await this.#host.archived();
    return listRuns(this.#host.services, filter);
  }

  /**
   * The signal is on disk when this resolves. It is kept until a `waitFor` takes it. If the run's
   * flow has `signals`, another name or a wrong payload is refused. Name the flow, as in
   * `signal<'expense'>(…)`, to have the compiler check both too.
   */
  signal<Name extends FlowName | undefined = undefined>(
    runId: string,
    ...rest: SignalArguments<Name, SignalOptions>
  ): Promise<void>;
  // Wrappers and fakes of this method see these plain parameters. TypeScript infers a fake's only if
  // all overloads have the same type parameters, so `this` keeps calls that name a flow out of here.
  signal<Name extends FlowName | undefined = undefined>(
    this: undefined extends Name ? unknown : never,
    runId: string,
    name: string,
    payload?: object,
    options?: SignalOptions,
  ): Promise<void>;
  async signal(
    runId: string,
    name: string,
    payload?: object,
    options: SignalOptions = {},
  ): Promise<void> {
    const { codec, store, definitions, engine } = this.#host.services;
    refuseUnknownOptions('signal()', options, ['id', 'key']);
    const signalId = options.id === undefined ? null : validateId('id', options.id);
    const signal = {
      name: validateId('name', name),
      key: readSignalKey(options.key),
      payload: codec.validateAndCopy('payload', payload),
    };
    await this.#host.ready(validateId('runId', runId));
    const body = codec.encode(runId, 'signal', signal);
    const maxUnusedBytes = maxUnusedSignalBytes(codec.maxValueBytes);
    const stored = { signalId, body, bytes: signalBytes(body), maxUnusedBytes };
    let answer = await store.signal(runId, { ...stored, now: engine.clock.now() });
    // It repeats only if the run is pruned meanwhile, and its id given to one of another flow.
    while (answer.outcome === 'unvalidated') {
      const validatedFor = answer.definitionHash;
      this.#signalCheck(await definitions.load(validatedFor))?.(signal.name, signal.payload);
      answer = await store.signal(runId, { ...stored, now: engine.clock.now(), validatedFor });
    }
    const { outcome, lane } = answer;
    if (outcome === 'unknown') throw unknownRun(runId);
    if (outcome === 'ended') throw runError('RUN_ENDED', runId, 'has ended, and takes no signal');
    if (outcome === 'full') {
      const text = `holds as many signals that no step has taken as it may: ${maxUnusedBytes} bytes. Send this one again once it has taken some`;
      throw runError('TOO_MANY_SIGNALS', runId, text);
    }
    this.#wake(runId, lane);
  }

  /** Resolves once the request is on disk. The run then stops and undoes its calls. */
  async cancel(runId: string): Promise<void> {
    const { store, engine } = this.#host.services;
    await this.#host.ready(validateId('runId', runId));
    const { outcome, lane } = await store.requestCancel(runId, engine.clock.now());
    if (outcome === 'requested') return this.#wake(runId, lane);
    const { status } = await this.#find(runId);
    if (status !== 'cancelled') throw runError('RUN_ENDED', runId, `has ended: it is ${status}`);
  }

  /** Continues a failed or parked run from where it stopped, with fresh attempts and deadline. */
  async retry(runId: string): Promise<void> {
    const { services, projector } = this.#host;
    this.#host.announce(await retryRun(services, projector, await this.#find(runId)));
  }

  /** Tries the compensations that failed again, and nothing else. */
  async retryCompensation(runId: string): Promise<void> {
    const { services, projector } = this.#host;
    this.#host.announce(await retryCompensations(services, projector, await this.#find(runId)));
  }

  #signalCheck(plan: Plan): SignalCheck | undefined {
    if (!this.#signalChecks.has(plan)) this.#signalChecks.set(plan, compileSignalCheck(plan));
    return this.#signalChecks.get(plan);
  }

  async #find(runId: string): Promise<StoredRun> {
    await this.#host.ready(validateId('runId', runId));
    const run = await this.#host.services.store.get(runId);
    if (!run) throw unknownRun(runId);
    return run;
  }

  #untilEnd(runId: string, signal: AbortSignal | undefined): Promise<RunResult | undefined> {
    const { completions, worker } = this.#host;
    const ended = completions.wait(runId, signal);
    return worker ? worker.withoutSlot(ended) : ended;
  }

  async #storedResult(runId: string): Promise<RunResult | undefined> {
    const run = await this.#find(runId);
    if (!hasEnded(run.status)) return undefined;
    const runResult = await this.#rebuild(run);
    // It may have been retried, or deleted, since its status was read.
    if (runResult) return runResult;
    const { uid, epoch } = await this.#find(runId);
    if (uid !== run.uid || epoch !== run.epoch) return undefined;
    throw new UnreadableRun(
      `Run ${JSON.stringify(runId)} is ${run.status}, but its journal has no end`,
    );
  }

  #rebuild(run: StoredRun): Promise<RunResult | undefined> {
    const key = `${run.epoch} ${run.uid} ${run.id}`;
    let rebuilt = this.#rebuilding.get(key);
    if (!rebuilt) {
      rebuilt = this.#host.projector.result(run).finally(() => this.#rebuilding.delete(key));
      this.#rebuilding.set(key, rebuilt);
    }
    return rebuilt;
  }

  /** `lane` is given when the run is queued. Otherwise a worker may have it now. */
  #wake(runId: string, lane: Lane | undefined): void {
    if (lane) this.#host.announce(lane);
    else this.#host.worker?.notify(runId);
  }
}
