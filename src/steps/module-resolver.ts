import { Inject, Injectable } from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { fromEvent, isObservable, lastValueFrom, takeUntil } from 'rxjs';
import { StepExecutionException } from '../../libs/core/src/index.js';
import type { Diagnostic, StepCall } from '../../libs/core/src/index.js';
import { describeValue } from '../../libs/core/src/internal.js';
import type { HealthProbe, ModuleResolver, OperationInfo } from '../../libs/runtime/src/index.js';
import { moduleOf, withContract } from '../../libs/runtime/src/internal.js';
import { describeProvider, hostRefOf, isSingleton } from '../container.js';
import type { MethodKey } from '../method-metadata.js';
import { discoverSteps, type StepProvider } from './discover.js';
import { RunContexts } from './run-context.js';

/** The method is looked up when called, so later spies take effect. */
function callMethod(
  { wrapper }: StepProvider,
  instance: unknown,
  key: MethodKey,
  args: unknown[],
): unknown {
  const method = (instance as Record<MethodKey, unknown> | undefined)?.[key];
  if (typeof method === 'function') return method.apply(instance, args);
  throw new StepExecutionException(
    `${String(key)} of ${describeProvider(wrapper)} must be a method, but is ${describeValue(method)}`,
  );
}

/** Holds only the decorated methods. */
function operationsOf(provider: StepProvider, instance: unknown): object {
  const operations = [...provider.methods].map(([name, { key, info }]) => {
    const operation = withContract(`${provider.name}.${name}`, info, (input, call) =>
      callMethod(provider, instance, key, [input, call]),
    );
    return [name, operation] as const;
  });
  return moduleOf(new Map(operations));
}

async function runProbe(provider: StepProvider, key: MethodKey, signal: AbortSignal) {
  const { wrapper } = provider;
  const instance: unknown = isSingleton(wrapper)
    ? wrapper.instance
    : await hostRefOf(wrapper).resolve(wrapper.token, undefined, { strict: true });
  const result = callMethod(provider, instance, key, [signal]);
  if (!isObservable(result)) return result;
  return lastValueFrom(result.pipe(takeUntil(fromEvent(signal, 'abort'))), { defaultValue: true });
}

interface Steps {
  readonly providers: ReadonlyMap<string, StepProvider>;
  readonly singletons: ReadonlyMap<string, object>;
  readonly diagnostics: readonly Diagnostic[];
}

/** Finds the `@StepModule` providers of the whole app, exported or not. */
@Injectable()
export class NestModuleResolver implements ModuleResolver {
  readonly #contexts = new RunContexts();
  readonly #modules: ModulesContainer;
  #steps: Steps | undefined;

  constructor(@Inject(ModulesContainer) modules: ModulesContainer) {
    this.#modules = modules;
  }

  resolve(module: string, call: StepCall): object | undefined | Promise<object> {
    const { singletons, providers } = this.#discover();
    const singleton = singletons.get(module);
    if (singleton) return singleton;
    const provider = providers.get(module);
    return provider && this.#resolveScoped(provider, call);
  }

  catalog(): ReadonlyMap<string, ReadonlyMap<string, OperationInfo>> {
    return new Map(
      [...this.#discover().providers].map(([module, { methods }]) => [
        module,
        new Map([...methods].map(([name, { info }]) => [name, info])),
      ]),
    );
  }

  probes(): ReadonlyMap<string, HealthProbe> {
    const probes = new Map<string, HealthProbe>();
    for (const [module, provider] of this.#discover().providers) {
      const { probe } = provider;
      if (probe !== undefined) probes.set(module, (signal) => runProbe(provider, probe, signal));
    }
    return probes;
  }

  /** @internal */
  get diagnostics(): readonly Diagnostic[] {
    return this.#discover().diagnostics;
  }

  #resolveScoped(provider: StepProvider, call: StepCall): Promise<object> {
    const host = hostRefOf(provider.wrapper);
    const { id, modules } = this.#contexts.of(call, host);
    let operations = modules.get(provider.name);
    if (!operations) {
      operations = host.resolve(provider.wrapper.token, id, { strict: true }).then(
        (instance) => operationsOf(provider, instance),
        (error: unknown) => {
          modules.delete(provider.name);
          throw error;
        },
      );
      modules.set(provider.name, operations);
    }
    return operations;
  }

  // Not in the constructor: step services may inject FlowExecutor, and are then made after this.
  #discover(): Steps {
    if (this.#steps) return this.#steps;
    const { providers, diagnostics } = discoverSteps(this.#modules);
    const singletons = new Map<string, object>();
    for (const [name, provider] of providers) {
      if (!isSingleton(provider.wrapper)) continue;
      singletons.set(name, operationsOf(provider, provider.wrapper.instance));
    }
    return (this.#steps = { providers, singletons, diagnostics });
  }
}
