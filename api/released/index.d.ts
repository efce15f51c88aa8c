import { ApplicationConfig } from '@nestjs/core';
import type { ArgumentsHost } from '@nestjs/common';
import type { CallHandler } from '@nestjs/common';
import type { CanActivate } from '@nestjs/common';
import type { ConfigurableModuleAsyncOptions } from '@nestjs/common';
import { DynamicModule } from '@nestjs/common';
import type { ExceptionFilter } from '@nestjs/common';
import type { ExecutionContext } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { InjectionToken } from '@nestjs/common';
import type { LanguageModel } from 'ai';
import type { MeterProvider } from '@opentelemetry/api';
import type { ModuleMetadata } from '@nestjs/common';
import { ModuleRef } from '@nestjs/core';
import { ModulesContainer } from '@nestjs/core';
import type { NestInterceptor } from '@nestjs/common';
import { NestModule } from '@nestjs/common';
import { Observable } from 'rxjs';
import type { OptionalFactoryDependency } from '@nestjs/common';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Subscriber } from 'rxjs';
import type { TracerProvider } from '@opentelemetry/api';
import { Type } from '@nestjs/common';

declare type Answer<Input> = Input | Promise<Input> | Observable<Input>;

declare type Answer_2 = Operation_2 | Error | object | null;

/** Builds a Nest app that uses this clock and this store. It is called again for each restart. */
declare type AppFactory<App extends TestApp> = (parts: {
    readonly clock: ManualClock;
    readonly store: FlowStore;
}) => App | Promise<App>;

/** Wraps each stretch that a worker spends on a run. It must call `proceed` once. */
declare type AroundRun = (run: RunScope, proceed: () => Promise<void>) => unknown;

/** What one attempt did. What it did not reach is `null`. */
declare interface AttemptFacts {
    readonly stepName: string;
    readonly path: string;
    /** Counts from 1 for each step; 0 for a step that was skipped. */
    readonly attempt: number;
    readonly evaluatedInput: DataRecord | null;
    readonly rawOutput: DataRecord | null;
    readonly mappedOutput: DataRecord | null;
    readonly error: FlowError | null;
    readonly startTime: number;
    readonly endTime: number;
    readonly skipped: boolean;
    readonly compensation: boolean;
}

declare type BareFlowAsyncOptions = ConfigurableModuleAsyncOptions<BareFlowOptions, 'createBareFlowOptions'>;

declare interface BareFlowFeatureOptions {
    readonly flows: readonly FlowSource[];
}

/** Provides `FlowExecutor`, `FlowEngine`, `FlowEvents` and `FlowVerifier` to the whole app. */
declare class BareFlowModule {
    #private;
    constructor(http: HttpAdapterHost, boot?: FlowBoot);
    /** Once for an app. `imports` serves the dependencies of contracts that are given as classes. */
    static forRoot(options?: BareFlowOptions & Pick<ModuleMetadata, 'imports'>): DynamicModule;
    static forRootAsync(options: BareFlowAsyncOptions): DynamicModule;
    /** Adds a feature's flows. They share one namespace with all others. */
    static forFeature(options: BareFlowFeatureOptions): DynamicModule;
    onModuleInit(): void;
}

declare interface BareFlowOptions extends Pick<FlowEngineOptions, PassedOn> {
    /** Folders, files and definitions, or a resolver. Default: `['flows']`. */
    readonly flows?: readonly FlowSource[] | Provided<FlowDefinitionResolver>;
    readonly invoker?: Provided<StepInvoker>;
    /** Default: `NestModuleResolver`. */
    readonly moduleResolver?: Provided<ModuleResolver>;
    readonly evaluator?: Provided<StepEvaluator>;
    readonly evaluators?: Readonly<Record<string, Provided<StepEvaluator>>>;
    readonly parser?: Provided<FlowParser>;
    readonly listeners?: readonly Provided<FlowEngineEventListener>[];
    readonly clock?: Provided<Clock>;
    /** The verifier's warnings stop the boot too. Default: `false`. */
    readonly strict?: boolean;
    /** Default: off. */
    readonly logging?: boolean | LoggingOptions;
    /** Decides the kind of an error that an operation throws. See `classifyHttpErrors`. */
    readonly classifyError?: ErrorClassifier;
    /** How long runs under way may go on at shutdown before they are cancelled. Default: 10000. */
    readonly shutdownGraceMillis?: number;
    /** The HTTP status for a business error's code, in place of 422. */
    readonly statusByCode?: Readonly<Record<string, number>>;
}

declare interface BareFlowOptionsFactory {
    createBareFlowOptions(): BareFlowOptions | Promise<BareFlowOptions>;
}

declare type BlockStep = SubFlowStep | GroupStep | SwitchStep | RepeatStep | ParallelStep | ForEachStep;

declare interface Booted extends LoadedFlows {
    readonly ownFlows: Required<FlowDefinitionResolver>;
    readonly invoker: StepInvoker;
    readonly listener: FlowEngineEventListener;
}

declare type Broker = {
    /** A connection string. It may name the store's database. */
    readonly postgres: string;
    readonly redis?: undefined;
} | {
    /** A `redis://` or `rediss://` URL, or the options of an ioredis client. */
    readonly redis: string | RedisOptions;
    readonly postgres?: undefined;
};

/** Spreads runs over a fleet with BullMQ, on PostgreSQL or Redis. Connects when the app starts. */
declare function bullmqDispatcher(options: BullmqDispatcherOptions): FlowDispatcher;

declare type BullmqDispatcherOptions = Broker & {
    /** Each store needs a queue of its own. Default: `bareflow`. */
    readonly queue?: string;
};

/** A domain rule said no. `retry` never applies. */
declare class BusinessException extends FlowError {
    readonly kind = "business";
}

/**
 * Lets `object` pass through in-process runs untouched: not copied, not frozen, not shown in the
 * trace. It gives the same object back, which stays marked for as long as it lives.
 */
declare function byReference<Target extends object>(object: Target): Target;

declare interface CallStep extends StepBase, Invocation {
    readonly output?: Mapping;
    readonly compensate?: Compensation;
}

/**
 * For the `classifyError` option: Nest's 4xx exceptions, 408 and 429 aside, are business errors.
 * The code is the exception's own if it has one, else the name of its status, such as `NOT_FOUND`.
 */
declare function classifyHttpErrors(error: unknown): FlowError | undefined;

/** The engine's only source of time. */
declare interface Clock {
    /** Epoch milliseconds. */
    now(): number;
    /**
     * Resolves once `millis` have passed, however many, and never earlier. When `signal` aborts it
     * rejects with the signal's reason. Either way it leaves no timer or listener behind.
     */
    sleep(millis: number, signal?: AbortSignal): Promise<void>;
}

declare interface Compensation extends Invocation {
    readonly whenUnknown?: boolean;
}

/** A call that could not be undone. */
declare interface CompensationError {
    readonly stepName: string;
    readonly path: string;
    readonly error: FlowError;
}

/**
 * Gives each event to several listeners in order. One that fails changes nothing for the others.
 *
 * Without a handler of its own it fails in their place once all have finished, so that the error
 * reaches the engine's handler. Several errors for one event arrive as an `AggregateError`.
 */
declare class CompositeFlowEngineEventListener implements FlowEngineEventListener {
    #private;
    constructor(listeners: readonly FlowEngineEventListener[], onListenerError?: (error: unknown, event: FlowEvent) => void);
    get idle(): boolean;
    onEvent(event: FlowEvent): unknown;
}

declare type ContestAsyncOptions = ConfigurableModuleAsyncOptions<ContestOptions, 'createContestOptions'>;

/** Plain data with the same keys as the YAML. */
declare interface ContestDefinition {
    readonly contest: string;
    readonly description?: string;
    readonly teams: readonly TeamDefinition[];
    readonly metrics: readonly MetricDefinition[];
    readonly rounds?: RoundRules;
    /** A team's own rounds and their scoring, but not its waits for others. Default: 300000. */
    readonly teamTimeoutMillis?: number;
    /** Default: 3600000. */
    readonly timeoutMillis?: number;
    /** Default: 5. */
    readonly maxConcurrentTeams?: number;
}

/** Provides `ContestOrchestrator` and `LeaderBoard` to the whole app, and the step module `contest`. */
declare class ContestModule {
    static forRoot(options: ContestOptions): DynamicModule;
    static forRootAsync(options: ContestAsyncOptions): DynamicModule;
}

declare interface ContestOptions {
    /** Folders, files and definitions. */
    readonly contests: readonly ContestSource[];
    /** What a metric's `model` can name: language models of the `ai` SDK, or any `Metric`. */
    readonly models?: Models;
    /** Where the leader board is kept. Without it, nothing is saved. */
    readonly store?: FlowStore;
}

declare interface ContestOptionsFactory {
    createContestOptions(): ContestOptions | Promise<ContestOptions>;
}

/** Runs contests by name, any number at once. */
declare class ContestOrchestrator {
    #private;
    /**
     * Resolves with the summary, even when every team fails. Rejects with the code `CANCELLED`; or,
     * when nothing could start, with a `FlowDefinitionException` for an unknown name or the code
     * `INVALID_INPUT` for a task that is not data.
     */
    execute(name: string, task: unknown, options?: ContestRunOptions): Promise<ContestSummary>;
}

declare interface ContestRunOptions {
    /** Replaces the contest's own, for this execution. */
    readonly teamTimeoutMillis?: number;
    /** Aborting it cancels the contest. */
    readonly signal?: AbortSignal;
}

/** A folder (read with all its sub-folders), a file, or a definition. */
declare type ContestSource = string | ContestDefinition;

declare interface ContestSummary {
    readonly executionId: string;
    readonly contest: string;
    readonly task: unknown;
    /** `partial` when a team failed but some round was scored; `failed` when none was. */
    readonly status: 'completed' | 'partial' | 'failed';
    /** Best first. A team that failed after a scored round is here and in `failedTeams`. */
    readonly teamResults: readonly TeamResult[];
    readonly bestTeamId: string | null;
    readonly bestScore: number | null;
    readonly bestSubmission: unknown;
    readonly failedTeams: readonly FailedTeam[];
    /** Rounds that the leader board's store did not take. */
    readonly unsavedRounds: number;
    /** Also what failed rounds are known to have used. */
    readonly usage: Usage;
    readonly startTime: number;
    readonly endTime: number;
    readonly durationMillis: number;
}

/** A live, read-only view of a run's context. Every string is an ordinary key. */
declare interface ContextView {
    /** `undefined` when the key is absent. */
    get(key: string): unknown;
    contains(key: string): boolean;
    /** A frozen record that never changes afterwards. It costs a copy of the context. */
    snapshot(): DataRecord;
}

/** The options' contracts as objects, with defaults filled in. */
declare interface Contracts {
    readonly sources: readonly FlowSource[];
    readonly flows: FlowDefinitionResolver | undefined;
    readonly moduleResolver: ModuleResolver;
    readonly invoker: StepInvoker;
    readonly parser: FlowParser;
    readonly listeners: readonly FlowEngineEventListener[];
    readonly clock: Clock | undefined;
    readonly evaluator: StepEvaluator | undefined;
    readonly evaluators: ReadonlyMap<string, StepEvaluator>;
}

declare type DataRecord = Readonly<Record<string, unknown>>;

/** Resolves from an explicit map of names to objects. */
declare class DefaultModuleResolver implements ModuleResolver {
    #private;
    constructor(modules: Readonly<Record<string, object>> | ReadonlyMap<string, object>);
    resolve(module: string): object | undefined;
    catalog(): ModuleCatalog;
}

/** The `flat` evaluator: a whole-string `${name}` is one key, and all else is a literal. */
declare class DefaultStepEvaluator implements StepEvaluator {
    evaluateInput(mapping: Mapping, context: ContextView): DataRecord;
    evaluateOutput(mapping: Mapping, rawOutput: DataRecord, context: ContextView): DataRecord;
    references(value: unknown, side: 'input' | 'output'): readonly Reference[];
}

/** Calls a method of the object that a `ModuleResolver` gives. */
declare class DefaultStepInvoker implements StepInvoker {
    #private;
    constructor(resolver: ModuleResolver, options?: {
        readonly classifyError?: ErrorClassifier;
    });
    /** Stays synchronous when the resolver and the operation are. */
    invoke(module: string, operation: string, input: DataRecord, call: StepCall): unknown;
}

/** One finding about a flow. `line` and `column` count from 1; a flow written in code has none. */
declare interface Diagnostic {
    /** `info` is no problem: it never stops a boot, even a strict one. */
    readonly severity: 'error' | 'warning' | 'info';
    readonly code: string;
    readonly message: string;
    readonly suggestion?: string;
    readonly file?: string;
    readonly line?: number;
    readonly column?: number;
    readonly sourceLine?: string;
}

/** What could be read of a flow with mistakes. It is for the verifier, and can never be run. */
declare interface Draft {
    /** Every step is in its place, an unreadable one as an empty group. */
    readonly definition: FlowDefinition;
    /** The widest part that no mistake can have changed the meaning of. */
    readonly sound: 'data-flow' | 'top-level' | 'names';
}

declare type DurableAsyncOptions = ConfigurableModuleAsyncOptions<DurableOptions, 'createDurableOptions'>;

/** Provides `FlowRuns` to the whole app. It runs the flows and steps of `BareFlowModule`. */
declare class DurableFlowsModule {
    static forRoot(options: DurableOptions): DynamicModule;
    static forRootAsync(options: DurableAsyncOptions): DynamicModule;
}

declare interface DurableOptions {
    readonly store: FlowStore;
    /** Default: runs stay in this process. */
    readonly dispatcher?: FlowDispatcher;
    /** `false` for a process that only starts and watches runs. */
    readonly worker?: WorkerOptions | boolean;
    readonly aroundRun?: AroundRun;
    /** Deletes runs this long after their end. Default: they are kept. */
    readonly retentionMillis?: number;
    readonly encryption?: EncryptionOptions;
    /** Also stores runs made with `execute`, once they have ended. Default: false. */
    readonly storeExecuted?: boolean;
    /** The size of one stored input, output or signal. Default: 4 MB. */
    readonly maxValueBytes?: number;
    /** The most runs on one page of a list. Default: 200. */
    readonly maxPageSize?: number;
    /** Gets failures in the background, such as a store that cannot be reached. */
    readonly onError?: (error: unknown) => void;
}

declare interface DurableOptionsFactory {
    createDurableOptions(): DurableOptions | Promise<DurableOptions>;
}

declare interface DurableTest<App = undefined> {
    /** A new one after each restart, as is `app`. */
    readonly runs: FlowRuns;
    readonly app: App;
    readonly clock: ManualClock;
    /** Resolves when every run has ended, or waits for a later time or for a signal. */
    settle(): Promise<void>;
    /** Moves time on, and settles at each moment on the way at which something is due. */
    advance(millis: number): Promise<void>;
    /** Settles, stops the engine or app, and starts a new one on the same store. */
    restart(): Promise<void>;
    close(): Promise<void>;
}

declare interface DurableTestEngine extends Omit<FlowEngineOptions, 'flows' | 'clock'> {
    readonly flows: readonly FlowSource[] | FlowDefinitionResolver;
}

declare interface DurableTestOptions {
    /** Where the clock starts. Default: 0. */
    readonly now?: number | Date;
    /** How long, in real time, an operation may take to answer. Default: 3000. */
    readonly patienceMillis?: number;
}

declare interface EncryptionOptions {
    /**
     * The first key encrypts, and each decrypts what it encrypted. A key is 32 bytes, given as
     * bytes, base64 or hexadecimal.
     */
    readonly keys: readonly {
        readonly id: string;
        readonly key: string | Uint8Array;
    }[];
}

declare interface Ended {
    readonly startTime: number;
}

declare namespace entry {
    export {
        BusinessException,
        byReference,
        FlowCancelledException,
        FlowDefinitionException,
        FlowEngine,
        FlowFailedException,
        StepExecutionException,
        SystemException,
        Clock,
        CompensationError,
        ContextView,
        DataRecord,
        Diagnostic,
        ErrorKind,
        FlowDefinition,
        FlowDefinitionResolver,
        FlowEngineEventListener,
        FlowError,
        FlowEvent,
        FlowEventType,
        FlowResult,
        FlowStatus,
        Limits,
        Mapping,
        Reference,
        RunOptions,
        StepCall,
        StepDefinition,
        StepEvaluator,
        StepInvoker,
        StepTrace,
        StepTraceEntry,
        ValueType,
        FlowExecutor,
        FlowVerifier,
        ErrorClassifier,
        FlowInput,
        FlowName,
        FlowOutput,
        FlowParser,
        FlowSource,
        LogFormatter,
        ModuleResolver,
        OperationInfo,
        ProbeResult,
        Verification,
        FlowExceptionFilter,
        RunFlow,
        FlowTimingInterceptor,
        BareFlowModule,
        BareFlowAsyncOptions,
        BareFlowFeatureOptions,
        BareFlowOptions,
        BareFlowOptionsFactory,
        Provided,
        classifyHttpErrors,
        HealthProbe_2 as HealthProbe,
        Operation,
        StepModule,
        OperationOptions,
        NestModuleResolver,
        FlowEvents,
        OnFlowEvent
    }
}
export { entry }

declare namespace entry_ai {
    export {
        modelMetric,
        ModelMetricOptions
    }
}
export { entry_ai }

declare namespace entry_bullmq {
    export {
        bullmqDispatcher,
        BullmqDispatcherOptions
    }
}
export { entry_bullmq }

declare namespace entry_contest {
    export {
        ContestModule,
        ContestAsyncOptions,
        ContestOptions,
        ContestOptionsFactory,
        ContestDefinition,
        MetricDefinition,
        RoundRules,
        TeamDefinition,
        ContestSource,
        Metric,
        MetricCall,
        MetricScore,
        Usage,
        ContestOrchestrator,
        ContestRunOptions,
        ContestSummary,
        FailedTeam,
        MetricResult,
        RoundResult,
        Submission,
        TeamResult,
        Standing,
        LeaderBoard,
        RankingOptions,
        Ranking,
        TeamPerformance
    }
}
export { entry_contest }

declare namespace entry_core {
    export {
        Clock,
        ContextView,
        FlowDefinitionResolver,
        FlowEngineEventListener,
        Reference,
        StepCall,
        StepEvaluator,
        StepInvoker,
        ValueType,
        FlowDefinition,
        Mapping,
        OnErrorDefinition,
        RetryPolicy,
        StepDefinition,
        FlowDefinitionException,
        Diagnostic,
        ExecutionContext_2 as ExecutionContext,
        FlowEngine,
        FlowEngineOptions,
        RunOptions,
        BusinessException,
        StepExecutionException,
        SystemException,
        ErrorKind,
        FlowError,
        DefaultStepEvaluator,
        PathStepEvaluator,
        FlowEvent,
        FlowEventType,
        Limits,
        FlowCancelledException,
        FlowFailedException,
        StepTraceEntry,
        CompensationError,
        FlowResult,
        FlowStatus,
        StepTrace,
        DataRecord,
        byReference
    }
}
export { entry_core }

declare namespace entry_durable {
    export {
        DurableFlowsModule,
        DurableAsyncOptions,
        DurableOptionsFactory,
        EncryptionOptions,
        FlowDispatcher,
        FlowStore,
        RunStatus,
        Transaction,
        FlowRuns,
        AroundRun,
        DurableOptions,
        RunScope,
        WorkerOptions,
        RunError,
        RunFilter,
        RunInfo,
        RunPage,
        RunWait,
        SignalOptions,
        StartOptions
    }
}
export { entry_durable }

declare namespace entry_http {
    export {
        FlowHttpModule,
        FlowHttpOptions
    }
}
export { entry_http }

declare namespace entry_otel {
    export {
        FlowTelemetryModule,
        FlowTelemetryOptions
    }
}
export { entry_otel }

declare namespace entry_postgres {
    export {
        postgresStore,
        PostgresStoreOptions
    }
}
export { entry_postgres }

declare namespace entry_runtime {
    export {
        CompositeFlowEngineEventListener,
        FlowExecutor,
        FlowExecutorOptions,
        JsonLogFormatter,
        KeyValueLogFormatter,
        LogFormatter,
        LogLevel,
        LoggingAdapter,
        LoggingOptions_2 as LoggingOptions,
        DefaultModuleResolver,
        HealthProbe,
        ModuleResolver,
        OperationInfo,
        DefaultStepInvoker,
        ErrorClassifier,
        FlowYamlParser,
        FlowParser,
        loadFlows,
        FlowSource,
        FlowVerifier,
        FlowVerifierOptions,
        Verification,
        ProbeResult,
        FlowInput,
        FlowName,
        FlowOutput
    }
}
export { entry_runtime }

declare namespace entry_sqlite {
    export {
        sqliteStore,
        SqliteStoreOptions
    }
}
export { entry_sqlite }

declare namespace entry_testing {
    export {
        startDurableTest,
        DurableTest,
        DurableTestOptions,
        ManualClock,
        ReplayDifference,
        ReplayReport,
        replay,
        ReplayOptions,
        stubOperations,
        OperationStubs,
        RecordedCall,
        Stub
    }
}
export { entry_testing }

/**
 * Says what an error that is not one of ours means: a kind, or the exception to record in its
 * place. `undefined` leaves it a `SystemException`. It must answer synchronously.
 */
declare type ErrorClassifier = (error: unknown) => ErrorKind | FlowError | undefined;

declare type ErrorKind = 'business' | 'system' | 'stepExecution';

/** What each type of event carries besides the run's fields. */
declare interface EventDetails {
    FlowStart: {
        readonly input: DataRecord;
    };
    FlowEnd: Ended & {
        readonly status: FlowStatus;
        readonly trace: StepTrace;
        readonly output: DataRecord;
        readonly error: FlowError | null;
    };
    /** A durable run has left this worker without ending. `until` is when it is next due. */
    FlowSuspended: {
        readonly reason: 'waiting' | 'parked' | 'shutdown' | 'leaseLost';
        readonly until: number | null;
    };
    /** A worker has taken up a durable run that had begun before. */
    FlowResumed: object;
    StepStart: StepFields;
    StepEnd: StepFields & Finished;
    StepSkipped: StepFields & {
        readonly entry: StepTraceEntry;
    };
    InputEvaluationStart: StepFields;
    InputEvaluationEnd: StepFields & Ended & {
        readonly evaluatedInput: DataRecord;
    };
    InvokeStart: StepFields;
    InvokeEnd: StepFields & Ended & {
        readonly rawOutput: DataRecord;
    };
    OutputEvaluationStart: StepFields;
    OutputEvaluationEnd: StepFields & Ended & {
        readonly mappedOutput: DataRecord;
    };
    BusinessError: StepFields & Failed;
    SystemError: StepFields & Failed;
    StepExecutionError: StepFields & Failed;
    RetryPolicyRetry: StepFields & Retrying;
    OnErrorRetry: StepFields & Retrying;
    /** The step's fields are absent when the run itself failed, as at its deadline. */
    UnhandledError: Partial<StepFields> & Failed;
    CompensationStart: StepFields;
    CompensationEnd: StepFields & Finished;
}

/**
 * Delivers the engine's events to subscribers. They are indexed by what they asked for, so that
 * a thousand open requests do not each see every event.
 */
declare class EventHub implements FlowEngineEventListener {
    #private;
    private readonly report;
    constructor(report: (error: unknown, event: FlowEvent | undefined) => void);
    get idle(): boolean;
    readonly guard: Guard;
    onEvent(event: FlowEvent): void;
    add(by: 'type' | 'run' | 'request', key: unknown, subscriber: Subscriber<FlowEvent>): void;
    close(): void;
}

/** A run's flat map of values. Only the engine writes to it. */
declare class ExecutionContext_2 implements ContextView {
    #private;
    constructor(initial?: DataRecord);
    get(key: string): unknown;
    contains(key: string): boolean;
    /** Overwrites the keys of `changes`. */
    merge(changes: DataRecord): void;
    snapshot(): DataRecord;
    view(): ContextView;
}

declare interface Failed {
    readonly error: FlowError;
}

declare interface FailedTeam {
    readonly teamId: string;
    readonly teamName: string;
    readonly round: number;
    readonly reason: FailureReason;
    readonly message: string;
    readonly kind: ErrorKind;
    readonly code?: string;
}

declare type FailureReason = 'error' | 'teamTimeout' | 'contestTimeout';

declare interface Finished extends Ended {
    readonly entry: StepTraceEntry;
}

/** What follows a flow's name. The input can be left out when it has no required key. */
declare type FlowArguments<Name extends string, Options> = IfRegistered<{} extends FlowInput<Name> ? [input?: FlowInput<Name>, options?: Options] : [input: FlowInput<Name>, options?: Options], [
input?: object,
options?: Options
]>;

/**
 * Joins the flows, the steps and the contracts, once Nest has made every provider. Nothing here is
 * a dependency of the engine, so a step or a contract can inject `FlowExecutor` without a cycle.
 */
declare class FlowBoot {
    #private;
    private readonly options;
    private readonly moduleRef;
    private readonly modules;
    booted: Booted | undefined;
    constructor(options: BareFlowOptions, moduleRef: ModuleRef, modules: ModulesContainer);
    addSources(sources: readonly FlowSource[]): void;
    onModuleInit(): Promise<void>;
    onApplicationBootstrap(): Promise<void>;
    /** For a run that comes first: from another global module's hook, or in a test without `init()`. */
    ready(): Promise<Booted>;
}

/** A run was cancelled, and what it had done was undone. */
declare class FlowCancelledException extends RunEndedException {
}

/** Frozen plain data with the same keys as the YAML. */
declare interface FlowDefinition {
    readonly name: string;
    readonly description?: string;
    readonly inputSchema?: DataRecord;
    readonly evaluator?: string;
    readonly sensitive?: readonly string[];
    readonly timeoutMillis?: number;
    readonly steps: readonly StepDefinition[];
    readonly output?: Mapping;
    readonly onError?: OnErrorDefinition;
    readonly metadata?: DataRecord;
}

/** A flow cannot be loaded or run as written. Lists every problem that was found. */
declare class FlowDefinitionException extends Error {
    readonly diagnostics: readonly Diagnostic[];
    constructor(diagnostics: readonly Diagnostic[]);
    static [Symbol.hasInstance](value: unknown): boolean;
}

/** Finds a flow by name. Gives `undefined` for an unknown one; a run keeps what it was given. */
declare interface FlowDefinitionResolver {
    resolve(name: string): FlowDefinition | undefined | Promise<FlowDefinition | undefined>;
    /** Every name that resolves. Without it, these flows are not checked at boot. */
    names?(): readonly string[];
}

/** What `bullmqDispatcher()` gives. */
declare interface FlowDispatcher {
    readonly name: string;
}

/** Runs flow definitions in this process. It holds no state of any run, so one can be shared. */
declare class FlowEngine {
    constructor(options: FlowEngineOptions);
    /**
     * Resolves when the run completes. Rejects with `FlowFailedException` or
     * `FlowCancelledException`, which hold the result; or, when no run could start, with
     * `FlowDefinitionException` or a `BusinessException` whose code is `INVALID_INPUT`.
     */
    execute(definition: FlowDefinition, input?: object, options?: RunOptions): Promise<FlowResult>;
}

/**
 * Watches runs.
 *
 * It is called synchronously, in the order in which things happen, and is not waited for. A throw
 * or a rejection changes nothing in the run and goes to `onListenerError`.
 */
declare interface FlowEngineEventListener {
    onEvent(event: FlowEvent): unknown;
    /** True while nobody wants events, which spares the engine building them. */
    readonly idle?: boolean;
}

declare interface FlowEngineOptions {
    readonly invoker: StepInvoker;
    /** For flows that name none. Default: `flat`. */
    readonly evaluator?: StepEvaluator;
    /** What a flow's `evaluator` key can name, besides `flat` and `path`. */
    readonly evaluators?: Readonly<Record<string, StepEvaluator>>;
    /** Where `flow:` steps find their flows. */
    readonly flows?: FlowDefinitionResolver;
    readonly listener?: FlowEngineEventListener;
    /** Default: the error is dropped. */
    readonly onListenerError?: ListenerErrorHandler;
    /** Default: the system's. */
    readonly clock?: Clock;
    /** Default: a random UUID. */
    readonly generateRunId?: () => string;
    readonly valueTypes?: readonly ValueType[];
    /** How long undoing waits for an aborted call that is still running. Default: 5000. */
    readonly cancelGraceMillis?: number;
    readonly limits?: Partial<Limits>;
}

/** What the three kinds of error share. */
declare abstract class FlowError extends Error {
    abstract readonly kind: ErrorKind;
    readonly code: string | undefined;
    readonly details: unknown;
    constructor(message: string, options?: FlowErrorOptions);
    static [Symbol.hasInstance](value: unknown): boolean;
    toJSON(): unknown;
}

declare interface FlowErrorOptions {
    readonly code?: string;
    readonly details?: unknown;
    readonly cause?: unknown;
}

/** A frozen record, told apart by `type`. `FlowEvent<'StepEnd'>` is one type of them. */
declare type FlowEvent<Type extends FlowEventType = FlowEventType> = {
    [Each in Type]: {
        readonly type: Each;
    } & RunFields & EventDetails[Each];
}[Type];

/**
 * The events of this process's runs, as they happen. Nothing is replayed. What a subscriber throws
 * goes to `onListenerError`. Every stream completes at shutdown, after the last run has ended.
 */
declare class FlowEvents {
    #private;
    readonly events$: Observable<FlowEvent>;
    constructor(hub: EventHub);
    ofType<Type extends FlowEventType>(...types: [Type, ...Type[]]): Observable<FlowEvent<Type>>;
    /** Completes after the run's `FlowEnd`. Subscribe first, then execute with this `runId`. */
    forRun(runId: string): Observable<FlowEvent>;
    /**
     * The events of the runs that were given this `request`. Completes when its response closes.
     * A request that has no HTTP response ends when none of its runs is left under way.
     */
    forRequest(request: object): Observable<FlowEvent>;
}

declare type FlowEventType = keyof EventDetails;

/**
 * Answers a business failure with 422 or the status of its code, a refused request with 400, 404 or
 * 409, and any other flow error with a bare 500. Bind it as a class, so that Nest injects the
 * module's options.
 */
declare class FlowExceptionFilter implements ExceptionFilter<FlowError> {
    #private;
    constructor(http: HttpAdapterHost, options: BareFlowOptions);
    catch(error: FlowError, host: ArgumentsHost): void;
}

/** Runs flows by name. It keeps nothing about a run, so one executor serves any number at once. */
declare class FlowExecutor {
    #private;
    constructor(options: FlowExecutorOptions);
    /** Settles as `FlowEngine.execute` does. An unknown name is a `FlowDefinitionException`. */
    execute<Name extends FlowName>(flowName: Name, ...rest: FlowArguments<Name, RunOptions>): Promise<FlowResult<FlowOutput<Name>>>;
}

/** The flows, with either the options for a new engine or an engine that exists. */
declare type FlowExecutorOptions = {
    readonly flows: Flows;
} & ((Omit<FlowEngineOptions, 'flows'> & {
    readonly engine?: undefined;
}) | {
    readonly engine: FlowEngine;
});

/** A run failed. `cause` is the error that ended it. */
declare class FlowFailedException extends RunEndedException {
}

/** Serves the HTTP API and the web console for the runs of `DurableFlowsModule`. */
declare class FlowHttpModule implements NestModule {
    #private;
    constructor({ path, maxBodyBytes }: HttpSettings, page: Type, http: HttpAdapterHost, config: ApplicationConfig);
    static forRoot(options: FlowHttpOptions): DynamicModule;
    /** Nest calls this when the adapter and the prefix are known, just before it adds the routes. */
    configure(): void;
}

declare interface FlowHttpOptions {
    /** Where the console and the API are, beneath any global prefix. Default: `bareflow`. */
    readonly path?: string;
    /** Every request must pass them all. */
    readonly guards?: readonly (Type<CanActivate> | CanActivate)[];
    /** In place of `guards`: whoever reaches the server may read and steer every run. */
    readonly allowUnauthenticated?: boolean;
    /** The modules that export what the guards inject. */
    readonly imports?: ModuleMetadata['imports'];
    /** Refuses every write. Default: false. */
    readonly readOnly?: boolean;
    /** Other sites whose pages may send writes, such as `https://admin.example.com`. */
    readonly trustedOrigins?: readonly string[];
    /** Default: 1 MB. */
    readonly maxBodyBytes?: number;
    /** The largest `?wait=`. Default: 60. */
    readonly maxWaitSeconds?: number;
    /** How often an event stream asks the store for news. Default: 500. */
    readonly pollMillis?: number;
    /** How long an event stream stays silent before it sends a comment. Default: 15000. */
    readonly keepAliveMillis?: number;
}

declare type FlowInput<Name extends string> = IfRegistered<Part<Name, 'input', object>, object>;

declare type FlowLogger = NonNullable<LoggingOptions_2['logger']>;

declare type FlowName = IfRegistered<Extract<keyof BareFlowRegistry, string>, string>;

declare type FlowOutput<Name extends string> = IfRegistered<[
Name
] extends [never] ? DataRecord : Part<Name, 'output', DataRecord>, DataRecord>;

/**
 * Turns the content of one file into one definition, synchronously and with no other effect.
 *
 * It reports bad content with a `FlowDefinitionException` whose diagnostics name `sourceName`.
 */
declare interface FlowParser {
    parse(textOrBytes: string | Uint8Array, sourceName?: string): FlowDefinition;
}

declare interface FlowResult<Output = DataRecord> {
    readonly runId: string;
    readonly flowName: string;
    readonly status: FlowStatus;
    readonly context: DataRecord;
    /** The flow's `output`; `{}` when it has none or the run did not complete. */
    readonly output: Output;
    readonly trace: StepTrace;
    readonly compensationErrors: readonly CompensationError[];
}

/**
 * Starts, watches and steers durable runs, from any process that shares the store. A refusal is a
 * `BusinessException` with the code `INVALID_INPUT`, `RUN_NOT_FOUND`, `RUN_CONFLICT`, `RUN_ENDED`
 * or `NOT_RETRYABLE`.
 */
declare class FlowRuns {
    #private;
    /** The run is on disk when this resolves. */
    start<Name extends FlowName>(flowName: Name, ...rest: FlowArguments<Name, StartOptions>): Promise<{
        runId: string;
    }>;
    /** Waits for the run's end, then settles as `execute` does. `signal` ends only the waiting. */
    result<Name extends FlowName = never>(runId: string, options?: {
        readonly signal?: AbortSignal;
    }): Promise<FlowResult<FlowOutput<Name>>>;
    /** Gives `undefined` for an unknown run. */
    get(runId: string): Promise<RunInfo | undefined>;
    list(filter?: RunFilter): Promise<RunPage>;
    /** The signal is on disk when this resolves. It is kept until a `waitFor` takes it. */
    signal(runId: string, name: string, payload?: object, options?: SignalOptions): Promise<void>;
    /** Resolves once the request is on disk. The run then stops and undoes its calls. */
    cancel(runId: string): Promise<void>;
    /** Continues a failed or parked run from where it stopped, with fresh attempts and deadline. */
    retry(runId: string): Promise<void>;
    /** Tries the compensations that failed again, and nothing else. */
    retryCompensation(runId: string): Promise<void>;
}

declare type Flows = FlowDefinitionResolver | readonly FlowSource[];

/** A folder (read with all its sub-folders), a file, or a definition. */
declare type FlowSource = string | FlowDefinition;

declare type FlowStatus = 'completed' | 'failed' | 'cancelled';

/** What `sqliteStore()` and `postgresStore()` give. Nothing is connected until it is used. */
declare interface FlowStore {
    /** Brings the schema up to date, for a store whose `migrate` option is off. */
    migrate(): Promise<void>;
}

/** Reports runs and attempts to OpenTelemetry, as spans and metrics. */
declare class FlowTelemetryModule {
    static forRoot(options?: FlowTelemetryOptions): DynamicModule;
}

declare interface FlowTelemetryOptions {
    /** Default: the global one. */
    readonly tracerProvider?: TracerProvider;
    /** Default: the global one, which has to be registered before the app is created. */
    readonly meterProvider?: MeterProvider;
}

/** Adds each step's time to `Server-Timing`, for the runs that were given this request. */
declare class FlowTimingInterceptor implements NestInterceptor {
    #private;
    constructor(events: FlowEvents);
    intercept(context: ExecutionContext, next: CallHandler): Observable<unknown>;
}

/** Finds mistakes in flows without running them. */
declare class FlowVerifier {
    #private;
    constructor(options: FlowVerifierOptions);
    /** Every finding, in order of file and line. It calls none of your steps or probes. */
    check(): Promise<Diagnostic[]>;
    /** `check()`, and all health probes at once. Each gets `timeoutMillis`: 5000 unless given. */
    verify(options?: {
        readonly timeoutMillis?: number;
    }): Promise<Verification>;
}

declare interface FlowVerifierOptions extends LoadOptions {
    /** Folders, files and definitions, or a resolver that has `names()`. */
    readonly flows: readonly FlowSource[] | FlowDefinitionResolver;
    /** Without it, modules, operations and contracts are not checked, and there are no probes. */
    readonly moduleResolver?: ModuleResolver;
    readonly evaluator?: StepEvaluator;
    readonly evaluators?: Readonly<Record<string, StepEvaluator>>;
    /** Reports warnings as errors. */
    readonly strict?: boolean;
    readonly clock?: Clock;
}

/** Parses YAML, and so JSON too. */
declare class FlowYamlParser implements FlowParser {
    #private;
    constructor(options?: {
        readonly limits?: Partial<Limits>;
    });
    parse(textOrBytes: string | Uint8Array, sourceName?: string): FlowDefinition;
}

declare interface ForEachStep extends StepBase {
    readonly forEach: {
        readonly items: string | readonly unknown[];
        readonly as?: string;
        readonly indexAs?: string;
        readonly concurrency?: number;
        readonly steps: readonly StepDefinition[];
        readonly collect?: Mapping;
    };
}

declare interface GroupStep extends StepBase {
    readonly steps: readonly StepDefinition[];
}

/** Runs a subscriber's callback, and reports a throw or a rejection instead of passing it on. */
declare type Guard = (callback: () => unknown) => void;

declare type HandlerDecorator<Input> = <Handler extends (...args: never[]) => Answer<{} extends Input ? Input | void : Input>>(target: object, key: string | symbol, descriptor: TypedPropertyDescriptor<Handler>) => void;

/** Tells whether a module can do its work. It is down if this throws, rejects or gives `false`. */
declare type HealthProbe = (signal: AbortSignal) => unknown;

/** Marks the method that `FlowVerifier.verify()` calls, as `method(signal)`, to see if a module is up. */
declare function HealthProbe_2(): MethodDecorator & PropertyDecorator;

declare type HttpSettings = Required<FlowHttpOptions>;

/** It depends on no type parameter, so that generic callers compile while the registry is empty. */
declare type IfRegistered<Then, Else> = [keyof BareFlowRegistry] extends [never] ? Else : Then;

declare interface Invocation {
    readonly module: string;
    readonly operation: string;
    readonly input?: Mapping;
    readonly retry?: RetryPolicy;
    readonly timeoutMillis?: number;
}

/** One JSON object on one line. */
declare class JsonLogFormatter implements LogFormatter {
    format(event: FlowEvent, level: LogLevel): string;
}

/** `event=StepEnd runId=… path=charge`. A value that is not a plain word is a JSON string. */
declare class KeyValueLogFormatter implements LogFormatter {
    format(event: FlowEvent, level: LogLevel): string;
}

/** A model from a provider of the `ai` SDK. Told by shape, so that the SDK stays optional. */
declare interface LanguageModelLike {
    readonly specificationVersion: string;
    doGenerate(options: never): unknown;
}

/** The record of every scored round. Ties go to the earlier round, then the team written first. */
declare class LeaderBoard {
    private readonly store;
    /** With no store, nothing is saved. */
    constructor(store: FlowStore | undefined);
    /** Saves a round, in place of any with the same contest, execution, team and number. */
    addSubmission(submission: Submission): Promise<void>;
    /** Each team's best round, best first. */
    getRankings(contest: string, options?: RankingOptions): Promise<Ranking[]>;
    /** Every team that has a saved round, by wins and then by mean score. */
    getTeamPerformance(contest: string): Promise<TeamPerformance[]>;
    /** `undefined` for a team that has no saved round. */
    getTeamPerformance(contest: string, teamId: string): Promise<TeamPerformance | undefined>;
    private reader;
}

declare type LeafStep = CallStep | SleepStep | WaitForStep;

declare interface Limits {
    /** Bytes in a flow file, also after its aliases are expanded. */
    readonly maxFlowBytes: number;
    /** Steps in one flow. */
    readonly maxSteps: number;
    /** Levels of blocks and sub-flows. */
    readonly maxNesting: number;
    /** Levels of one value. */
    readonly maxValueDepth: number;
    /** Trace entries in one run, compensations aside. */
    readonly maxTraceEntries: number;
}

declare type ListenerErrorHandler = (error: unknown, event: FlowEvent) => void;

declare interface LoadedFlows extends Omit<ReturnType<typeof readFlowSources>, 'diagnostics'> {
    readonly contracts: Contracts;
}

/** Reads flows now. Throws one `FlowDefinitionException` that lists every problem. */
declare function loadFlows(sources: readonly FlowSource[], options?: LoadOptions): Required<FlowDefinitionResolver>;

declare interface LoadOptions {
    readonly parser?: FlowParser;
    readonly limits?: Partial<Limits>;
}

/**
 * Turns an event into one line. `level` is the configured level, and so the detail wanted: payloads
 * belong only to `trace`. No text in the event may end the line or pass for another field.
 */
declare interface LogFormatter {
    format(event: FlowEvent, level: LogLevel): string;
}

/** Nest's logger, a pino-style one or `console`. It needs one of `info` and `log`. */
declare interface Logger {
    error(line: string): unknown;
    warn(line: string): unknown;
    info?(line: string): unknown;
    log?(line: string): unknown;
    debug?(line: string): unknown;
    verbose?(line: string): unknown;
    trace?(line: string): unknown;
}

/** Writes one line for each event that its level lets through. */
declare class LoggingAdapter implements FlowEngineEventListener {
    #private;
    constructor(options: LoggingOptions_2);
    onEvent(event: FlowEvent): unknown;
}

declare interface LoggingOptions {
    readonly level?: LoggingOptions_2['level'];
    readonly formatter?: Provided<LogFormatter>;
    /** Nest's logger or a pino-style one. Default: Nest's. */
    readonly logger?: Provided<FlowLogger>;
}

declare interface LoggingOptions_2 {
    readonly logger: Logger;
    /** Default: `info`. Nest's `log` and `verbose` mean `info` and `trace`. */
    readonly level?: LogLevel | 'log' | 'verbose';
    /** Default: key-value. */
    readonly formatter?: LogFormatter;
}

declare type LogLevel = 'error' | 'warn' | 'info' | 'debug' | 'trace';

/** A clock that moves only when it is told to, so that a test never sleeps. */
declare class ManualClock implements Clock {
    #private;
    constructor(start?: number | Date);
    /** How many waits have neither ended nor been aborted. */
    get pending(): number;
    now(): number;
    sleep(millis: number, signal?: AbortSignal): Promise<void>;
    /**
     * Moves time on. Waits end in the order in which they are due, and what each sets off runs
     * before the next ends, unless it needs real I/O.
     */
    advance(millis: number): Promise<void>;
}

/** Target key → a literal, or a placeholder such as `${orderId}`. */
declare type Mapping = DataRecord;

/**
 * Scores a submission.
 *
 * It changes neither value, and stops when `signal` aborts. When it cannot give a true score it
 * throws, which fails the team's round: it never guesses one. What a failed attempt used is counted
 * if the error has it as `details.usage`.
 */
declare interface Metric {
    score(subject: {
        readonly task: unknown;
        readonly submission: unknown;
    }, call: MetricCall): MetricScore | Promise<MetricScore>;
}

declare interface MetricCall {
    /** The metric's `criteria`; empty for one that has none. */
    readonly criteria: readonly string[];
    /** Aborted when the team or the contest runs out of time, or is cancelled. */
    readonly signal: AbortSignal;
}

declare type MetricDefinition = {
    readonly name: string;
    /** Default: 1. */
    readonly weight?: number;
} & ({
    readonly module: string;
    readonly operation: string;
} | {
    readonly model: string;
    readonly criteria: readonly string[];
});

declare interface MetricResult {
    readonly name: string;
    readonly weight: number;
    readonly score: number;
    readonly feedback: string;
}

declare interface MetricScore {
    /** From 0 to 100. */
    readonly score: number;
    readonly feedback?: string;
    readonly usage?: Usage;
}

/** A metric that asks a language model of the `ai` SDK, from any provider. */
declare function modelMetric(model: LanguageModel, options?: ModelMetricOptions): Metric;

declare interface ModelMetricOptions {
    /** The cap on one reply, its reasoning included. Default: 1024. */
    readonly maxOutputTokens?: number;
    /** Further tries after a rate limit or a server's error. Default: 2. */
    readonly maxRetries?: number;
}

declare type Models = Readonly<Record<string, Metric | LanguageModelLike>>;

/** Module name → operation name → what is known about the operation. */
declare type ModuleCatalog = ReadonlyMap<string, ReadonlyMap<string, OperationInfo>>;

/**
 * Finds the object that holds a module's operations, which are its own and inherited methods.
 *
 * It is asked once for each attempt, and gives `undefined` for an unknown name.
 */
declare interface ModuleResolver {
    resolve(module: string, call: StepCall): object | undefined | Promise<object | undefined>;
    /** Everything that can be called. Without it, modules are not checked at boot. */
    catalog?(): ModuleCatalog;
    /** The health probes of the modules that declare one, by module name. */
    probes?(): ReadonlyMap<string, HealthProbe>;
}

/** Finds the `@StepModule` providers of the whole app, exported or not. */
declare class NestModuleResolver implements ModuleResolver {
    #private;
    constructor(modules: ModulesContainer);
    resolve(module: string, call: StepCall): object | undefined | Promise<object>;
    catalog(): ReadonlyMap<string, ReadonlyMap<string, OperationInfo>>;
    probes(): ReadonlyMap<string, HealthProbe>;
}

declare interface OnErrorDefinition {
    readonly action: 'STOP' | 'CONTINUE' | 'RETRY';
    readonly delayMillis?: number;
    readonly output?: Mapping;
}

/** Calls a singleton's method with each event of these types, or with every event if none is given. */
declare function OnFlowEvent(...types: FlowEventType[]): MethodDecorator;

/** Lets flows call a method, as `method(input, call)`. No other method can be called. */
declare function Operation(options?: OperationOptions): MethodDecorator & PropertyDecorator;

declare type Operation_2 = {
    stub(input: DataRecord, call: StepCall): unknown;
}['stub'];

/** Standard Schemas (zod, valibot and others) for what an operation takes and gives. */
declare interface OperationContract {
    readonly input?: StandardSchemaV1;
    readonly output?: StandardSchemaV1;
}

declare interface OperationInfo extends OperationContract {
    readonly name: string;
}

declare interface OperationOptions extends OperationContract {
    /** What flows call it. Default: the method's name. */
    readonly name?: string;
}

declare interface OperationStubs extends StepInvoker {
    /** Every call so far, in order, stubbed or not. */
    readonly calls: readonly RecordedCall[];
    /** The input of each call to one operation. */
    inputsOf(operation: string): DataRecord[];
    /** Puts the stubs in front of a Nest app's operations. Those with no stub run for real. */
    attachTo(app: TestApp): Promise<void>;
}

declare interface ParallelStep extends StepBase {
    readonly parallel: readonly StepDefinition[];
}

declare type Part<Name, Side, Fallback> = Name extends keyof BareFlowRegistry ? BareFlowRegistry[Name][Side & keyof BareFlowRegistry[Name]] : Fallback;

declare type PassedOn = 'onListenerError' | 'valueTypes' | 'limits' | 'cancelGraceMillis' | 'generateRunId';

/** The `path` evaluator: follows `${order.lines[0].sku}`, also in nested values and longer text. */
declare class PathStepEvaluator implements StepEvaluator {
    evaluateInput(mapping: Mapping, context: ContextView): DataRecord;
    evaluateOutput(mapping: Mapping, rawOutput: DataRecord, context: ContextView): DataRecord;
    /** Throws a `StepExecutionException` for a malformed placeholder. */
    references(value: unknown, side: 'input' | 'output'): readonly Reference[];
}

/** A `Pool` of pg. */
declare interface PostgresPool {
    readonly totalCount: number;
    query(query: {
        text: string;
        values?: unknown[];
        name?: string;
    }): Promise<{
        rows: unknown[];
    }>;
    end(): Promise<void>;
}

/** Keeps runs in PostgreSQL, through a pool of its own or the app's pg pool. */
declare function postgresStore(options: PostgresStoreOptions): FlowStore;

declare type PostgresStoreOptions = ({
    readonly connectionString: string;
    readonly pool?: undefined;
} | {
    readonly pool: PostgresPool;
    readonly connectionString?: undefined;
}) & {
    /** `false` only checks the schema's version, and leaves the rest to `migrate()`. Default: true. */
    readonly migrate?: boolean;
};

/** A type rather than an interface, so that it fits Terminus's `HealthIndicatorResult`. */
declare type ProbeResult = {
    readonly status: 'up' | 'down';
    readonly durationMillis: number;
    readonly message?: string;
};

/** A contract as a value, or as a Nest provider without its `provide`. */
declare type Provided<Contract> = Contract | InjectionToken<Contract> | {
    readonly useValue: Contract;
} | {
    readonly useClass: Type<Contract>;
} | {
    readonly useExisting: InjectionToken;
} | {
    readonly useFactory: (...dependencies: never[]) => Contract | Promise<Contract>;
    readonly inject?: readonly (InjectionToken | OptionalFactoryDependency)[];
};

/** A team's best round. */
declare interface Ranking extends Submission {
    /** Counts from 1, and is never shared. */
    readonly rank: number;
}

declare interface RankingOptions {
    /** Default: all executions. */
    readonly executionId?: string;
    /** From 1 to 1000. Default: 100. */
    readonly limit?: number;
}

declare interface ReadFlows {
    readonly definitions: FlowDefinition[];
    readonly diagnostics: Diagnostic[];
    /** What could be read of the flows that were refused. */
    readonly drafts: Draft[];
    /** Some source did not even give its flow's name. */
    readonly hasOtherFlows: boolean;
}

/** Reads all that can be read, and lists what is wrong with the rest. */
declare function readFlowSources(sources: readonly FlowSource[], options?: LoadOptions): ReadFlows;

declare interface RecordedCall {
    /** Such as `payments.charge`. */
    readonly operation: string;
    readonly input: DataRecord;
    readonly call: StepCall;
}

/** The options of an ioredis client. They are not imported, since ioredis may not be installed. */
declare type RedisOptions = object;

/** A name that a mapping value reads. */
declare interface Reference {
    /** The key that is looked up first: `order` in `${order.lines[0]}`. */
    readonly name: string;
    /** The keys and indexes that are followed from there. */
    readonly path: readonly (string | number)[];
    /** `either` is the raw output first, then the context. */
    readonly from: 'context' | 'output' | 'either';
}

declare interface RepeatStep extends StepBase {
    readonly repeat: {
        readonly while: string | boolean;
        readonly maxIterations: number;
        readonly steps: readonly StepDefinition[];
    };
}

/**
 * Runs a flow on the answers of a recorded run, and reports the first thing that it does
 * differently. It calls nothing and waits for nothing.
 *
 * `recorded` is a `FlowResult`, a `FlowFailedException`, or the parsed JSON of a result.
 */
declare function replay(recorded: unknown, flow: FlowSource, options?: ReplayOptions): Promise<ReplayReport>;

declare interface ReplayDifference {
    /**
     * `input`: a step gets other values. `error`: its mappings fail, or no longer do. `new`,
     * `missing` and `order`: the run takes another way. `status` and `output`: it ends differently.
     */
    readonly kind: 'input' | 'error' | 'new' | 'missing' | 'order' | 'status' | 'output';
    /** The step's place in the run. Empty for the run as a whole. */
    readonly path: string;
    readonly message: string;
    readonly recorded?: unknown;
    readonly actual?: unknown;
}

declare interface ReplayOptions extends Pick<FlowEngineOptions, 'evaluator' | 'evaluators' | 'limits'> {
    /** Where the sub-flows are: folders, files and definitions, or a resolver. */
    readonly flows?: readonly FlowSource[] | FlowDefinitionResolver;
    readonly parser?: FlowParser;
}

declare interface ReplayReport {
    readonly matches: boolean;
    /** How many entries of the recorded trace were found to be the same. */
    readonly compared: number;
    readonly difference?: ReplayDifference;
}

/** The attempt named is the one that failed; the next starts after `delayMillis`. */
declare interface Retrying extends Failed {
    readonly delayMillis: number;
}

declare interface RetryPolicy {
    readonly maxAttempts: number;
    readonly delayMillis?: number;
    readonly multiplier?: number;
    readonly maxDelayMillis?: number;
    /** The share of each delay, from 0 to 1, that may be taken off it. */
    readonly jitter?: number;
}

/** One scored round of one team. */
declare interface RoundResult {
    /** Counts from 1. */
    readonly round: number;
    readonly runId: string;
    readonly submission: unknown;
    /** The weighted mean of the metrics. */
    readonly score: number;
    readonly metrics: readonly MetricResult[];
    /** The metrics' feedback, one to a line. */
    readonly feedback: string;
    /** Of the team's flow and the metrics together. */
    readonly usage: Usage;
    readonly startTime: number;
    readonly endTime: number;
}

declare interface RoundRules {
    /** Default: 1. */
    readonly min?: number;
    /** Default: `min`. Needed beside `targetScore` or `minGain`. */
    readonly max?: number;
    readonly targetScore?: number;
    readonly minGain?: number;
}

declare const RUN_STATUSES: readonly ["queued", "running", "waiting", "parked", "completed", "failed", "cancelled"];

declare abstract class RunEndedException extends StepExecutionException {
    readonly cause: FlowError;
    /** The run up to its end, with the whole trace. */
    readonly result: FlowResult;
    constructor(message: string, cause: FlowError, result: FlowResult);
}

/** An error as it is shown: secrets are masked. */
declare interface RunError {
    readonly kind: ErrorKind;
    readonly message: string;
    readonly code?: string;
    /** The step whose error it is. */
    readonly path?: string;
}

declare interface RunFields {
    readonly runId: string;
    readonly flowName: string;
    /** Counts the run's events from 1. */
    readonly sequence: number;
    readonly timestamp: number;
}

declare interface RunFilter {
    readonly flowName?: string;
    readonly status?: RunStatus | readonly RunStatus[];
    /** Created at this time or later. */
    readonly from?: Date | number;
    /** Created before this time. */
    readonly to?: Date | number;
    /** Default: 50. At most 200. */
    readonly limit?: number;
    /** The `nextCursor` of the page before. */
    readonly cursor?: string;
}

/**
 * Runs a flow with the handler's return value as its input, in the request's DI context, and
 * answers `{ runId, output }`. A failure is answered by `FlowExceptionFilter`.
 */
declare function RunFlow<Name extends FlowName>(flowName: Name): IfRegistered<HandlerDecorator<FlowInput<Name>>, MethodDecorator>;

/** Where a run stands. Times are epoch milliseconds. */
declare interface RunInfo {
    readonly runId: string;
    readonly flowName: string;
    readonly status: RunStatus;
    readonly attributes: DataRecord;
    readonly createdAt: number;
    readonly startedAt: number | null;
    readonly updatedAt: number;
    readonly endedAt: number | null;
    readonly cancelRequested: boolean;
    /** Why it is parked. */
    readonly reason: string | null;
    /** What it is waiting for: the first 100 waits. */
    readonly waitingFor: readonly RunWait[];
    /** Why it failed or was cancelled. */
    readonly error: RunError | null;
    /** The calls that could not be undone: the first 100. */
    readonly compensationErrors: readonly RunError[];
}

declare interface RunOptions {
    readonly runId?: string;
    /** Aborting it cancels the run. */
    readonly signal?: AbortSignal;
    /** Data that reaches every call as `call.attributes`. */
    readonly attributes?: DataRecord;
    /** The request that the run belongs to. The engine only carries it. */
    readonly request?: object;
}

declare interface RunPage {
    /** Newest first. */
    readonly runs: readonly RunInfo[];
    readonly nextCursor: string | null;
}

declare interface RunScope {
    readonly runId: string;
    readonly flowName: string;
    readonly attributes: DataRecord;
}

declare type RunStatus = (typeof RUN_STATUSES)[number];

declare interface RunWait {
    readonly path: string;
    readonly until?: number;
    readonly signal?: string;
    readonly key?: string;
}

/** A part of a run that knows how to show itself, and does so to JSON and `util.inspect`. */
declare abstract class Showable {
    toJSON(): unknown;
}

declare interface SignalOptions {
    /** A signal that is sent again with the same id counts once. */
    readonly id?: string;
    /** Matches the `key` of a `waitFor`, as text. */
    readonly key?: string | number;
}

declare interface SleepStep extends StepBase {
    readonly sleep: {
        readonly millis?: number | string;
        readonly until?: number | string;
    };
}

/** A `Database` of libsql or better-sqlite3. */
declare interface SqliteDatabase {
    readonly open: boolean;
    readonly inTransaction: boolean;
    prepare(sql: string): unknown;
    exec(sql: string): unknown;
    close(): unknown;
}

/** Keeps runs in a SQLite file, or in the app's own libsql or better-sqlite3 database. */
declare function sqliteStore(options: SqliteStoreOptions): FlowStore;

declare type SqliteStoreOptions = ({
    readonly file: string;
    readonly database?: undefined;
} | {
    readonly database: SqliteDatabase;
    readonly file?: undefined;
}) & {
    /** `false` only checks the schema's version, and leaves the rest to `migrate()`. Default: true. */
    readonly migrate?: boolean;
};

declare interface Standing {
    readonly teamId: string;
    readonly rank: number;
    readonly score: number;
}

/** The real durable engine, on a manual clock and a SQLite database in memory. */
declare function startDurableTest(engine: DurableTestEngine, options?: DurableTestOptions): Promise<DurableTest>;

declare function startDurableTest<App extends TestApp>(createApp: AppFactory<App>, options?: DurableTestOptions): Promise<DurableTest<App>>;

declare interface StartOptions {
    /** Starting again with this id, the same flow and the same input gives the same run. */
    readonly runId?: string;
    /** Stored with the run. They reach each call, and `aroundRun`. */
    readonly attributes?: DataRecord;
    /** The run exists only if this transaction, on the store's database, commits. */
    readonly transaction?: Transaction;
}

declare interface StepBase {
    readonly name: string;
    readonly description?: string;
    readonly when?: string | boolean;
    readonly unless?: string | boolean;
    readonly onError?: OnErrorDefinition;
}

/** An operation's second argument. */
declare interface StepCall {
    readonly runId: string;
    readonly flowName: string;
    readonly stepName: string;
    /** The step's place in the run, such as `ship/lines[3]/reserve`. */
    readonly path: string;
    readonly attempt: number;
    /** Aborted when the attempt times out, or the run is cancelled or passes its deadline. */
    readonly signal: AbortSignal;
    /**
     * 36 characters in the form of a UUID. The same across attempts and restarts; different for
     * every step, item, iteration and run; new after a business error.
     */
    readonly idempotencyKey: string;
    /** In a compensation, the `idempotencyKey` of the call that it undoes. */
    readonly undoes: string | undefined;
    /** What the caller attached to the run, such as a tenant. */
    readonly attributes: DataRecord;
}

declare type StepDefinition = LeafStep | BlockStep;

/**
 * Turns a mapping into values.
 *
 * Both methods are synchronous and pure: the same arguments give the same answer, because a
 * durable run evaluates conditions again when it resumes. They change none of their arguments and
 * never evaluate a resolved value again. A throw fails the attempt.
 */
declare interface StepEvaluator {
    evaluateInput(mapping: Mapping, context: ContextView): DataRecord;
    evaluateOutput(mapping: Mapping, rawOutput: DataRecord, context: ContextView): DataRecord;
    /**
     * The names that one value of a mapping reads. Without it, data flow cannot be verified and
     * secrets cannot be followed through mappings that rename them.
     */
    references?(value: unknown, side: 'input' | 'output'): readonly Reference[];
}

/** A step could not be carried out as written. `retry` applies. */
declare class StepExecutionException extends FlowError {
    readonly kind = "stepExecution";
}

declare interface StepFields {
    readonly stepName: string;
    readonly path: string;
    /** `null` for a step that is not a call. */
    readonly module: string | null;
    readonly operation: string | null;
    readonly attempt: number;
}

/**
 * Makes one call.
 *
 * It calls the operation at most once and gives its value, or a promise of it. It reports failure
 * with one of the three exceptions; anything else it throws becomes a `StepExecutionException`.
 * Retries, timeouts and copying belong to the engine.
 */
declare interface StepInvoker {
    invoke(module: string, operation: string, input: DataRecord, call: StepCall): unknown;
}

/** Makes a class injectable, and lets flows name it as a step's `module`. */
declare function StepModule(name: string): ClassDecorator;

/** Everything that a run did. Its four methods leave out skipped steps and compensations. */
declare class StepTrace extends Showable {
    /** In written order: branches and items do not appear in the order in which they finished. */
    readonly entries: readonly StepTraceEntry[];
    isAllSuccessful(): boolean;
    /** Whether the last attempt succeeded. The result's `status` tells whether the run completed. */
    isFinallySuccessful(): boolean;
    wasRetried(): boolean;
    getTotalAttempts(): number;
}

declare class StepTraceEntry extends Showable implements AttemptFacts {
    #private;
    readonly stepName: string;
    readonly path: string;
    readonly attempt: number;
    readonly evaluatedInput: DataRecord | null;
    readonly rawOutput: DataRecord | null;
    readonly mappedOutput: DataRecord | null;
    readonly error: FlowError | null;
    readonly startTime: number;
    readonly endTime: number;
    readonly skipped: boolean;
    readonly compensation: boolean;
    /** The context before the attempt. It is built each time that it is asked for. */
    get beforeContext(): DataRecord;
    isSuccess(): boolean;
}

declare type StopReason = 'targetScore' | 'minGain' | 'maxRounds' | FailureReason;

/** What to return, throw or do. A list has one answer for each call, and its last one stays. */
declare type Stub = Answer_2 | readonly Answer_2[];

/** An invoker that answers from `stubs`, and passes other calls to `fallback` if there is one. */
declare function stubOperations(stubs: Readonly<Record<string, Stub>>, options?: {
    readonly fallback?: StepInvoker;
}): OperationStubs;

declare interface SubFlowStep extends StepBase {
    readonly flow: string;
    readonly input?: Mapping;
    readonly output?: Mapping;
}

/** What the leader board keeps of a round. Values are in their JSON form, with secrets masked. */
declare interface Submission extends RoundResult {
    readonly contest: string;
    readonly executionId: string;
    readonly teamId: string;
    readonly teamName: string;
    /** The team's place in the contest's list, from 0, which breaks ties. */
    readonly teamOrder: number;
}

declare interface SwitchStep extends StepBase {
    readonly switch: {
        readonly value: string;
        readonly cases: Readonly<Record<string, readonly StepDefinition[]>>;
        readonly default?: readonly StepDefinition[];
    };
}

/** I/O or the like failed. `retry` applies. */
declare class SystemException extends FlowError {
    readonly kind = "system";
}

declare interface TeamDefinition {
    readonly id: string;
    readonly name?: string;
    readonly flow: string;
}

/** One team over all the saved executions of a contest. */
declare interface TeamPerformance {
    readonly teamId: string;
    /** As in its latest round. */
    readonly teamName: string;
    /** Those in which it had a round scored. */
    readonly executions: number;
    readonly wins: number;
    readonly rounds: number;
    /** The mean of its best score in each execution. */
    readonly meanScore: number;
    readonly bestScore: number;
    /** The time of its rounds, in all and for each execution. */
    readonly totalMillis: number;
    readonly meanMillis: number;
    readonly usage: Usage;
}

/** A team with at least one scored round. `score`, `round` and `submission` are of its best. */
declare interface TeamResult {
    readonly rank: number;
    readonly teamId: string;
    readonly teamName: string;
    readonly score: number;
    readonly round: number;
    readonly submission: unknown;
    readonly rounds: readonly RoundResult[];
    readonly stopReason: StopReason;
    readonly usage: Usage;
    /** Its own time, without its waits for others. */
    readonly durationMillis: number;
}

/** A Nest application or testing module, as far as this library needs to know one. */
declare interface TestApp {
    get(token: never): unknown;
    init(): Promise<unknown>;
    close(): Promise<unknown>;
}

/** The caller's own transaction. `query` gives the rows, or an object that has them as `rows`. */
declare interface Transaction {
    query(sql: string, params: string[]): unknown;
}

/** Amounts that add up, such as `inputTokens` or `cost`. */
declare type Usage = Readonly<Record<string, number>>;

/** A class whose instances keep their type in a run, given a way to and from plain data. */
declare interface ValueType<Instance extends object = object> {
    /** Stored with durable runs, so it must not change. */
    readonly name: string;
    readonly type: abstract new (...args: never[]) => Instance;
    toData(value: Instance): unknown;
    fromData(data: unknown): Instance;
}

declare interface Verification {
    /** No diagnostic is an error, and no probe is down. */
    readonly ok: boolean;
    readonly diagnostics: readonly Diagnostic[];
    /** By module name, in the form of a Terminus `HealthIndicatorResult`. */
    readonly probes: Record<string, ProbeResult>;
}

declare interface WaitForStep extends StepBase {
    readonly waitFor: {
        readonly signal: string;
        readonly key?: string | number;
    };
    readonly output?: Mapping;
    readonly retry?: RetryPolicy;
    readonly timeoutMillis?: number;
}

declare interface WorkerOptions {
    /** Runs that this process works on at once. Runs that wait do not count. Default: 50. */
    readonly concurrency?: number;
    /** How long a silent worker keeps its runs before others take them over. Default: 10000. */
    readonly leaseMillis?: number;
    /** How often the store is asked for due runs, signals and cancellations. Default: 1000. */
    readonly pollMillis?: number;
}

export { }
