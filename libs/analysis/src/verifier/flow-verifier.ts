import { FlowDefinitionException } from '../../../core/src/index.js';
import type { Clock, Diagnostic, FlowDefinition } from '../../../core/src/index.js';
import type { FlowDefinitionResolver, StepEvaluator } from '../../../core/src/index.js';
import {
  refuseUnknownOptions,
  requireMethods,
  systemClock,
  wholeNumberOption,
} from '../../../platform/src/internal.js';
import type { ModuleResolver } from '../../../runtime/src/index.js';
import type { AnyFlowSource } from '../../../runtime/src/internal.js';
import {
  readFlowSources,
  type LoadOptions,
  type ReadFlows,
} from '../../../runtime/src/internal.js';
import { runProbe, type ProbeResult } from './probes.js';
import { byPlace, verifyDefinitions } from './verify-definitions.js';

export interface FlowVerifierOptions extends LoadOptions {
  /** Folders, files and definitions, or a resolver that has `names()`. */
  readonly flows: readonly AnyFlowSource[] | FlowDefinitionResolver;
  /** Without it, modules, operations and contracts are not checked, and there are no probes. */
  readonly moduleResolver?: ModuleResolver;
  readonly evaluator?: StepEvaluator;
  readonly evaluators?: Readonly<Record<string, StepEvaluator>>;
  /** Reports warnings as errors. */
  readonly strict?: boolean;
  readonly clock?: Clock;
}

const OPTIONS = [
  'flows',
  'moduleResolver',
  'evaluator',
  'evaluators',
  'strict',
  'clock',
  'parser',
  'limits',
] satisfies (keyof FlowVerifierOptions)[];

export interface Verification {
  /** No diagnostic is an error, and no probe is down. */
  readonly ok: boolean;
  readonly diagnostics: readonly Diagnostic[];
  /** By module name, in the form of a Terminus `HealthIndicatorResult`. */
  readonly probes: Record<string, ProbeResult>;
}

/** Finds mistakes in flows without running them. */
export class FlowVerifier {
  readonly #options: FlowVerifierOptions;
  #cached: { definitions: FlowDefinition[]; diagnostics: Diagnostic[] } | undefined;

  constructor(options: FlowVerifierOptions) {
    if (!Array.isArray(options?.flows)) requireMethods('flows', options?.flows, 'resolve');
    refuseUnknownOptions('FlowVerifier', options, OPTIONS);
    this.#options = options;
  }

  /** Every finding, in order of file and line. It calls none of your steps or probes. */
  async check(): Promise<Diagnostic[]> {
    const {
      definitions,
      diagnostics: unreadable,
      partialFlows,
      hasOtherFlows,
    } = await this.#read();
    const known = this.#cached?.definitions;
    // A health check asks about the same flows many times, so the last answer is kept.
    if (
      unreadable.length > 0 ||
      known?.length !== definitions.length ||
      known.some((each, at) => each !== definitions[at])
    ) {
      const { moduleResolver, evaluator, evaluators, strict, limits } = this.#options;
      const catalog = moduleResolver?.catalog?.();
      const environment = {
        catalog,
        evaluator,
        evaluators,
        strict,
        limits,
        partialFlows,
        hasOtherFlows,
      };
      const { diagnostics } = verifyDefinitions(definitions, environment);
      if (unreadable.length > 0) return [...unreadable, ...diagnostics].sort(byPlace);
      this.#cached = { definitions, diagnostics };
    }
    return [...this.#cached!.diagnostics];
  }

  /** `check()`, and all health probes at once. Each gets `timeoutMillis`: 5000 unless given. */
  async verify(options: { readonly timeoutMillis?: number } = {}): Promise<Verification> {
    const timeoutMillis = wholeNumberOption('timeoutMillis', options.timeoutMillis ?? 5000, 1);
    const diagnostics = await this.check();
    const { moduleResolver, clock = systemClock } = this.#options;
    const results = await Promise.all(
      [...(moduleResolver?.probes?.() ?? [])].map(
        async ([module, probe]) => [module, await runProbe(probe, timeoutMillis, clock)] as const,
      ),
    );
    const ok =
      diagnostics.every(({ severity }) => severity !== 'error') &&
      results.every(([, { status }]) => status === 'up');
    return { ok, diagnostics, probes: Object.fromEntries(results) };
  }

  async #read(): Promise<ReadFlows> {
    const { flows } = this.#options;
    if (!('resolve' in flows)) return readFlowSources(flows, this.#options);
    const names = flows.names?.();
    const definitions: FlowDefinition[] = [];
    const diagnostics: Diagnostic[] = [];
    if (!names) {
      const message = 'The flow resolver has no names() method, so its flows are not checked';
      diagnostics.push({ severity: 'info', code: 'unverifiable', message });
    }
    for (const name of names ?? []) {
      try {
        const definition = await flows.resolve(name);
        if (definition) definitions.push(definition);
      } catch (error) {
        if (!(error instanceof FlowDefinitionException)) throw error;
        diagnostics.push(...error.diagnostics);
      }
    }
    // A resolver of the app's own may give data that nothing has checked yet.
    const read = readFlowSources(definitions, this.#options);
    const hasOtherFlows = read.hasOtherFlows || diagnostics.length > 0;
    return { ...read, hasOtherFlows, diagnostics: [...diagnostics, ...read.diagnostics] };
  }
}
