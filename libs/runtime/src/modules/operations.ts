import type { DataRecord, StepCall } from '../../../core/src/index.js';

type Operation = (this: object, input: DataRecord, call: StepCall) => unknown;

/** Told by shape, because another realm has its own `Object.prototype`. */
function isBuiltInPrototype(holder: object): boolean {
  const type: unknown = Object.getOwnPropertyDescriptor(holder, 'constructor')?.value;
  if (typeof type !== 'function' || type.prototype !== holder) return false;
  return type.name === 'Object' || type.name === 'Function';
}

const parentOf = (holder: object) => Object.getPrototypeOf(holder) as object | null;

const frozenModules = new WeakMap<object, ReadonlyMap<string, Operation>>();

/** A module that is made of these functions alone, which makes finding one a single look-up. */
export function moduleOf(operations: ReadonlyMap<string, Operation>): object {
  const module: object = Object.setPrototypeOf(Object.fromEntries(operations), null);
  frozenModules.set(Object.freeze(module), operations);
  return module;
}

/** An own or inherited method. Reads descriptors, so that no getter runs. */
export function findOperation(module: object, name: string): Operation | undefined {
  if (name === 'constructor') return undefined;
  const known = frozenModules.get(module);
  if (known) return known.get(name);
  for (let holder: object | null = module; holder; holder = parentOf(holder)) {
    const found = Object.getOwnPropertyDescriptor(holder, name);
    if (!found) continue;
    const isMethod =
      typeof found.value === 'function' && (holder === module || !isBuiltInPrototype(holder));
    return isMethod ? (found.value as Operation) : undefined;
  }
  return undefined;
}

export function operationNames(module: object): string[] {
  const names = new Set<string>();
  for (let holder: object | null = module; holder; holder = parentOf(holder)) {
    for (const name of Object.getOwnPropertyNames(holder)) names.add(name);
  }
  return [...names].filter((name) => findOperation(module, name));
}
