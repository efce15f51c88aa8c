import { SystemException } from '../../errors.js';
import type { WaitForNode } from '../../language/steps/wait-for.js';
import { seal } from '../../values/ownership.js';
import { evaluateKey } from '../evaluation.js';
import type { LeafKind } from '../leaf.js';

export const waitFor: LeafKind<WaitForNode> = {
  requestKind: 'wait',
  evaluateInput({ frame, path, rules: { signal, key: site } }) {
    return seal(site ? { signal, key: evaluateKey(frame, path, site) } : { signal });
  },
  work({ rules: { signal: name, timeoutMillis = Infinity } }, input, startTime) {
    const signal = { name, key: input.key as string | undefined };
    return { type: 'wait', until: startTime + timeoutMillis, signal };
  },
  errorWhenDue({ path, rules: { signal, timeoutMillis } }) {
    const text = `Step "${path}": no signal "${signal}" came within ${timeoutMillis} ms`;
    return { type: 'error', error: new SystemException(text, { code: 'TIMEOUT' }), effect: 'none' };
  },
};
