import type { Mapping } from '../language/definition.js';
import { NOT_OWNED, traitsOf } from '../values/ownership.js';

/** Compiles each mapping once. One that could still change is compiled on every use. */
export function compileOnce<Compiled>(
  compile: (mapping: Mapping) => Compiled,
): (mapping: Mapping) => Compiled {
  const cache = new WeakMap<Mapping, Compiled>();
  return (mapping) => {
    let compiled = cache.get(mapping);
    if (compiled === undefined) {
      compiled = compile(mapping);
      if (traitsOf(mapping) !== NOT_OWNED) cache.set(mapping, compiled);
    }
    return compiled;
  };
}
