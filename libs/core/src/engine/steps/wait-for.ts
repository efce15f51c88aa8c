import { SystemException } from '../../errors.js';
import type { WaitForNode } from '../../language/steps/wait-for.js';
import { seal } from '../../values/ownership.js';
import { evaluateValue, wrongValue } from '../evaluation.js';
import type { LeafKind } from '../leaf.js';

export const waitFor: LeafKind<WaitForNode> = {
  requestKind: 'wait',
  evaluateInput({ frame, path, rules: { signal, key: site } }) {
    if (!site) return seal({ signal });
    const key = evaluateValue(frame, path, site);
    if (typeof key === 'string' || typeof key === 'number' || typeof key === 'bigint') {
      return seal({ signal, key: String(key) });
    }
    throw wrongValue(frame, path, site, key, 'text or a number');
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
