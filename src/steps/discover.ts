import type { ModulesContainer } from '@nestjs/core';
import type { Diagnostic } from '../../libs/core/src/index.js';
import type { OperationInfo } from '../../libs/runtime/src/index.js';
import {
  declaredClassOf,
  describeProvider,
  followAlias,
  isConstructed,
  isSingleton,
  prototypeOf,
  providersOf,
  type InstanceWrapper,
} from '../container.js';
import type { MethodKey } from '../method-metadata.js';
import { setupError } from '../setup-error.js';
import { operationMetadata, probeMetadata, stepModuleNameOf } from './decorators.js';

interface Candidate {
  readonly name: string;
  readonly wrapper: InstanceWrapper;
  /** The prototype that carries the decorators. A test's mock need not inherit from it. */
  readonly prototype: object;
}

interface OperationMethod {
  readonly key: MethodKey;
  readonly info: OperationInfo;
}

export interface StepProvider extends Candidate {
  /** From an operation's name to its method. */
  readonly methods: ReadonlyMap<string, OperationMethod>;
  readonly probe: MethodKey | undefined;
}

const prototypeOfClass = (type: unknown): object | undefined =>
  typeof type === 'function' ? type.prototype : undefined;

function candidateOf(wrapper: InstanceWrapper): Candidate | undefined {
  const prototypes = [
    wrapper.isAlias ? undefined : prototypeOf(wrapper),
    prototypeOfClass(wrapper.token),
    prototypeOfClass(declaredClassOf(wrapper)),
  ];
  for (const prototype of prototypes) {
    const name = prototype && stepModuleNameOf(prototype);
    if (prototype && name !== undefined) return { name, prototype, wrapper: followAlias(wrapper) };
  }
  return undefined;
}

/** One class listed twice is one module. Two objects from factories may be set up differently. */
function isSameModule(one: Candidate, other: Candidate): boolean {
  const both = [one.wrapper, other.wrapper];
  if (one.wrapper === other.wrapper) return true;
  if (both.every(isSingleton) && one.wrapper.instance === other.wrapper.instance) return true;
  if (one.prototype !== other.prototype) return false;
  return (
    both.every(isConstructed) ||
    (one.wrapper.token === other.wrapper.token &&
      one.wrapper.metatype !== null &&
      one.wrapper.metatype === other.wrapper.metatype)
  );
}

function methodsOf({ name, prototype }: Candidate, diagnostics: Diagnostic[]) {
  const methods = new Map<string, OperationMethod>();
  for (const [key, operation] of operationMetadata.of(prototype)) {
    const taken = methods.get(operation.name)?.key;
    if (taken === undefined) methods.set(operation.name, { key, info: operation });
    else if (taken !== key) {
      const message = `The module ${JSON.stringify(name)} has two operations named ${JSON.stringify(operation.name)}: ${String(taken)}() and ${String(key)}()`;
      diagnostics.push(
        setupError('duplicate-operation', message, 'Rename one with @Operation({ name }).'),
      );
    }
  }
  return methods;
}

function probeOf({ name, prototype }: Candidate, diagnostics: Diagnostic[]) {
  const keys = [...new Set(probeMetadata.of(prototype).map(([key]) => key))];
  if (keys.length > 1) {
    const methods = keys.map((key) => `${String(key)}()`).join(' and ');
    const message = `The module ${JSON.stringify(name)} has ${keys.length} health probes: ${methods}`;
    diagnostics.push(
      setupError('duplicate-probe', message, 'Keep one, which may call the others.'),
    );
  }
  return keys[0];
}

export function discoverSteps(modules: ModulesContainer) {
  const providers = new Map<string, StepProvider>();
  const diagnostics: Diagnostic[] = [];
  const candidates = providersOf(modules).flatMap((wrapper) => candidateOf(wrapper) ?? []);
  // Of one class under several tokens, flows get the instance that injecting the class gives.
  const rank = (each: Candidate) =>
    prototypeOfClass(each.wrapper.token) === each.prototype ? 0 : 1;

  for (const candidate of candidates.toSorted((one, other) => rank(one) - rank(other))) {
    const first = providers.get(candidate.name);
    if (!first) {
      providers.set(candidate.name, {
        ...candidate,
        methods: methodsOf(candidate, diagnostics),
        probe: probeOf(candidate, diagnostics),
      });
    } else if (!isSameModule(first, candidate)) {
      const message = `Two step modules are named ${JSON.stringify(candidate.name)}: ${describeProvider(first.wrapper)} and ${describeProvider(candidate.wrapper)}`;
      diagnostics.push(
        setupError(
          'duplicate-module',
          message,
          'Give each its own @StepModule name, or provide only one.',
        ),
      );
    }
  }
  return { providers, diagnostics };
}
