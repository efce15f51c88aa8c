import { runInContext } from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

/** Leaves out what fake timers replace, such as `Date`. */
const BUILT_INS = `Array ArrayBuffer BigInt Boolean DataView Error Function JSON Map Math Number
  Object Promise Reflect RegExp Set String Symbol TypeError Uint8Array WeakMap WeakSet`;

/**
 * In jest's sandbox each read of a global goes through a proxy, which is slow. Constants of the same
 * names avoid that. Jest's option for this, `sandboxInjectedGlobals`, does not work with ESM.
 */
export default class extends TestEnvironment {
  async setup() {
    await super.setup();
    runInContext(`const { ${BUILT_INS.split(/\s+/).join()} } = globalThis;`, this.getVmContext());
  }
}
