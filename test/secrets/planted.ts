import { escape as escapeQuery } from 'node:querystring';
import { BadRequestException } from '@nestjs/common';
import { BusinessException, SystemException } from '../../src/index.js';
import { chance, randomFlows } from '../support/random-flows.js';
import { HANDLERS, RAISERS, TIMED_FLOW, withNames } from './routes.js';

// Random flows whose steps put a secret into random places and shapes of their values and errors.

/** In the middle of every secret. No encoder changes it, so finding it needs none of our code. */
export const MARK = /zq7xk/i;

const SECRETS = [
  (id) => `sk-zq7xk${id}-0123456789`,
  (id) => `Ann.O'Neil+zq7xk${id}@Example.com`,
  (id) => `  pass word~(zq7xk${id})!*/=&\n`,
  (id) => `Straße "é" zq7xk${id} 100% 😀\\`,
];

/** Too short to be scrubbed from text, so only the keys that it travels under can protect it. */
const SHORT_SECRET = 'zq7xk';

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

function withoutDelays(key, value) {
  if (key === 'millis' || key === 'delayMillis') return 0;
  return typeof value === 'string' && /^\d+ms$/.test(value) ? '0ms' : value;
}

/**
 * With `isSecret: false`, the same value is in the same places, but nothing marks it as a secret.
 * `processKeys` is that of `randomFlows`, and also sends the secret along some of the routes. With it,
 * every other secret is a short one, which only the flow moves and no step repeats.
 */
export function plant(seed, { isSecret, processKeys = false }) {
  const pick = (list, ...place) => list[Math.floor(chance(seed, ...place) * list.length)];
  const isShort = processKeys && seed % 2 === 1;
  const secret = isShort ? SHORT_SECRET : pick(SECRETS, 'secret')(seed);
  const sources = Object.keys(SOURCES);
  const source = isShort ? 'input' : sources[(processKeys ? seed / 2 : seed) % sources.length];
  const header = isSecret ? pick(['Authorization', 'X-Api-Key', 'Cookie'], 'header') : 'X-Note';
  const { input, attributes, first, request } = SOURCES[source](secret, { key: 'key1', header });
  const sensitive = isSecret && !/Header|Request/.test(source) ? ['key1'] : [];

  const name = `run${seed}`;
  const call = (operation, more) => ({ name: operation, module: 'world', operation, ...more });
  const route = (...place) =>
    pick(
      Object.values(HANDLERS),
      'handler',
      ...place,
    )(pick(Object.values(RAISERS), 'raiser', ...place));
  const goOn = (step) => ({ steps: [step], onError: { action: 'CONTINUE' } });
  const routes = (place) =>
    Array.from({ length: processKeys ? 4 : 0 }, (_, index) => goOn(route(place, index)));

  /** The flow of that name, then its sub-flows. */
  function flowsFor(flowName, { isDurable }) {
    const parks = processKeys && isDurable;
    const random = randomFlows(seed, {
      timeouts: false,
      depth: 1 + (seed % 2),
      processKeys,
      parks,
    });
    const named = (text) =>
      text.replaceAll(/"(flow\d+|timed)"/g, (it) => `"${flowName}-${it.slice(1)}`);
    const part = (step) => ({
      name: step,
      flow: random.flow.name,
      input: { ...random.input, a: '${held}' },
      output: { [step]: '${result}' },
      onError: { action: 'CONTINUE', output: { [step]: '${errorMessage}' } },
    });
    const last = processKeys && seed % 3 > 0 ? { steps: [route('last')] } : call('last');
    const flow = {
      name: flowName,
      ...(sensitive.length > 0 && { sensitive }),
      ...(processKeys && { evaluator: 'path' }),
      steps: withNames([
        call('first'),
        isShort
          ? { set: { held: '${user[0].key1}' } }
          : call('hold', { output: { held: '${value}' } }),
        ...routes('before'),
        // What may park comes after the pause, so that every run gets that far.
        ...(parks ? [] : [part('before')]),
        ...(isDurable ? [{ name: 'pause', waitFor: { signal: 'go' } }] : []),
        ...routes('after'),
        part('after'),
        { ...last, ...(parks && seed % 3 === 1 && { catch: [{ park: true }] }) },
      ]),
      output: { before: '${before}', after: '${after}', held: '${held}' },
    };
    return JSON.parse(named(JSON.stringify([flow, TIMED_FLOW, ...random.flows])), withoutDelays);
  }

  const textAt = (...place) => `saw <${isShort ? '' : pick(FORMS, 'form', ...place)(secret)}>`;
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
    ...flowsFor(name, { isDurable: true }),
    ...flowsFor(`${name}-at-once`, { isDurable: false }),
  ];
  return { seed, source, name, flows, input, attributes, invoke };
}
