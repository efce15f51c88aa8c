import { escape as escapeQuery } from 'node:querystring';
import { describe, expect, it } from '@jest/globals';
import { Scrubber } from './scrubber.js';

function scrub(secret, text) {
  const scrubber = new Scrubber();
  scrubber.add(secret);
  return scrubber.scrub(text);
}

describe('Scrubber', () => {
  it.each([
    [['secret'], 'a secret, a secret', 'a [masked], a [masked]'],
    [['short'], 'too short', 'too short'],
    [['abcdef', 'abcdefgh'], '<abcdefgh>', '<[masked]>'],
    [['abcdefgh', 'efghijkl'], '<abcdefghijkl>', '<[masked]>'],
    [['$&.*(a|b)'], 'x$&.*(a|b)x', 'x[masked]x'],
  ])('%j in %j', (secrets, text, expected) => {
    const scrubber = new Scrubber();
    for (const secret of secrets) scrubber.add(secret);
    expect(scrubber.scrub(text)).toBe(expected);
  });

  const FORMS = {
    encodeURIComponent,
    encodeURI,
    escape,
    escapeQuery,
    form: (text) => new URLSearchParams({ q: text }).toString().slice(2),
    query: (text) => new URL(`http://host/?${text}`).search.slice(1),
    password: (text) => Object.assign(new URL('http://host'), { password: text }).password,
    strict: (text) =>
      encodeURIComponent(text).replace(/[!'()*]/g, (it) => `%${it.charCodeAt(0).toString(16)}`),
    twice: (text) => encodeURIComponent(new URLSearchParams({ q: text }).toString().slice(2)),
    jsonInUrl: (text) => encodeURIComponent(JSON.stringify(text).slice(1, -1)),
    jsonTwice: (text) => JSON.stringify(JSON.stringify(text)).slice(3, -3),
    upper: (text) => text.toUpperCase(),
    lower: (text) => text.toLowerCase(),
  };
  const SECRETS = ["Ann.O'Neil+x@Example.com", 'a b~c*(d)!/e=', 'Straße İΣ é 😀', '100%41 "q"\\'];

  it.each(Object.keys(FORMS))(
    'finds a secret as %s gives it, and keeps the text around',
    (name) => {
      for (const secret of SECRETS) {
        const text = `İ %C3%A9%F0%9F%98%80 5% <${FORMS[name](secret)}> %20`;
        expect(scrub(secret, text)).toBe('İ %C3%A9%F0%9F%98%80 5% <[masked]> %20');
      }
    },
  );

  it('finds a trimmed secret, unless little is left of it', () => {
    expect(scrub(' key-123\n', 'bad key-123.')).toBe('bad [masked].');
    expect(scrub('  the   ', 'the end')).toBe('the end');
  });

  it('takes malformed escapes and lone surrogates', () => {
    expect(scrub('ab\ud800cdef', '%ED%A0%80 %c0%80 % %u12 ab\ud800cdef')).toBe(
      '%ED%A0%80 %c0%80 % %u12 [masked]',
    );
  });
});
