import { escape as escapeQuery } from 'node:querystring';
import { BadRequestException } from '@nestjs/common';
import { BusinessException, SystemException } from '../../src/index.js';
import { chance, randomFlows } from '../support/random-flows.js';

// Random flows whose steps put a secret into random places and shapes of their values and errors.

/** In the middle of every secret. No encoder changes it, so finding it needs none of our code. */
export const MARK = /zq7xk/i;

const SECRETS = [
  (id) => `sk-zq7xk${id}-0123456789`,
  (id) => `Ann.O'Neil+zq7xk${id}@Example.com`,
  (id) => `  pass word~(zq7xk${id})!*/=&\n`,
  (id) => `Straße "é" zq7xk${id} 100% 😀\\`,
];

const FORMS = [
  (text) => text,
  (text) => text.trim(),
  (text) => text.toUpperCase(),
  (text) => text.trim().toLowerCase(),
  (text) => JSON.stringify({ text }),
  encodeURIComponent,
  encodeURI,
  escape,
  escapeQuery,
  (text) => new URLSearchParams({ text }).toString(),
  (text) => encodeURIComponent(`/back?to=${encodeURIComponent(text)}`),
];

class Dto {
  constructor(public field) {}
}

const SHAPES = [
  (inner) => [1, inner],
  (inner) => ({ inner }),
  (inner) => new Map([['inner', inner]]),
  (inner) => new Map([[inner, 1]]),
  (inner) => new Set([inner]),
  (inner) => new Dto(inner),
  (inner) => (typeof inner === 'string' ? { [inner]: true } : [inner]),
  (inner) => Object.assign(new Error('Returned', { cause: inner }), { extra: inner }),
];

const ERRORS = [
  (text) => new Error(text),
  (text) => text,
  (_text, value) => ({ value }),
  (text, value) => new BusinessException(text, { code: 'NO', details: value }),
  (text) => new BusinessException('Refused', { code: text }),
  (text, value) => new BusinessException('Refused', { details: new Error(text, { cause: value }) }),
  (text, value) => new SystemException('Failed', { cause: new Error(text, { cause: value }) }),
  (_text, value) => Object.assign(new Error('Failed'), { extra: value }),
  (text, value) => new AggregateError([new Error(text), value]),
  (text, value) => new BadRequestException({ message: text, value }),
];

/** How a run comes to know the secret. `key` and `header` are what make it one. */
const SOURCES = {
  input: (secret, { key }) => ({ input: { user: [{ [key]: secret }] } }),
  attribute: (secret, { key }) => ({ attributes: { [key]: secret } }),
  output: (secret, { key }) => ({ first: { found: new Map([[key, [secret]]]) } }),
  sentHeader: (secret, { header }) => ({ first: { config: { headers: { [header]: secret } } } }),
  inputHeader: (secret, { header }) => ({ input: { headers: { [header.toLowerCase()]: secret } } }),
  failedRequest: (secret, { header }) => ({ request: { headers: { [header]: secret } } }),
};

const withoutDelays = (key, value) => (key === 'millis' || key === 'delayMillis' ? 0 : value);

/** With `isSecret: false`, the same value is in the same places, but nothing marks it as a secret. */
export function plant(seed, { isSecret }) {
  const pick = (list, ...place) => list[Math.floor(chance(seed, ...place) * list.length)];
  const secret = pick(SECRETS, 'secret')(seed);
  const source = Object.keys(SOURCES)[seed % Object.keys(SOURCES).length];
  const header = isSecret ? pick(['Authorization', 'X-Api-Key', 'Cookie'], 'header') : 'X-Note';
  const { input, attributes, first, request } = SOURCES[source](secret, { key: 'key1', header });
  const sensitive = isSecret && !/Header|Request/.test(source) ? ['key1'] : [];

  const random = randomFlows(seed, { timeouts: false, depth: 1 + (seed % 2) });
  const name = `run${seed}`;
  const inner = JSON.parse(
    JSON.stringify(random.flows).replaceAll(/"flow\d+"/g, (it) => `"${name}-${it.slice(1)}`),
    withoutDelays,
  );
  const part = (step) => ({
    name: step,
    flow: inner.at(-1).name,
    input: { ...random.input, a: '${held}' },
    output: { [step]: '${result}' },
    onError: { action: 'CONTINUE', output: { [step]: '${errorMessage}' } },
  });
  const call = (operation, more) => ({ name: operation, module: 'world', operation, ...more });
  const flowWith = (flowName, pause) => ({
    name: flowName,
    ...(sensitive.length > 0 && { sensitive }),
    steps: [
      call('first'),
      call('hold', { output: { held: '${value}' } }),
      part('before'),
      ...pause,
      part('after'),
      call('last'),
    ],
    output: { before: '${before}', after: '${after}', held: '${held}' },
  });

  const textAt = (...place) => `saw <${pick(FORMS, 'form', ...place)(secret)}>`;
  function valueAt(...place) {
    let value = textAt('value', ...place);
    for (let level = pick([0, 1, 2, 3], 'depth', ...place); level > 0; level--) {
      value = pick(SHAPES, 'shape', level, ...place)(value);
    }
    return value;
  }
  function errorAt(...place) {
    const error = pick(ERRORS, 'error', ...place)(textAt(...place), valueAt(...place));
    if (!request) return error;
    const cause = Object.assign(new Error('401'), { config: request });
    return new BusinessException(textAt(...place), { details: valueAt(...place), cause });
  }

  function invoke(operation, given, { path, attempt }) {
    if (operation === 'first') return first;
    if (operation === 'count') return { round: null, more: false };
    const failureRate = { hold: 0, last: 0.6 }[operation] ?? 0.25;
    if (chance(seed, 'fails', path, attempt) < failureRate) throw errorAt(path, attempt);
    // Only errors repeat a credential that no stored value marks as one.
    return request ? { value: 1 } : { value: valueAt(path, attempt), given };
  }

  const flows = [
    flowWith(name, [{ name: 'pause', waitFor: { signal: 'go' } }]),
    flowWith(`${name}-at-once`, []),
    ...inner,
  ];
  return { seed, source, name, flows, input, attributes, invoke };
}
