import { posix } from 'node:path';
import { unescape as decode } from 'node:querystring';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { setupCaller, slot, startAPI } from './call-setup.js';

const TRAPS = [
  ...[
    '.',
    '..',
    '/',
    '//',
    '\\',
    '%2e',
    '%2E%2e',
    '%2f',
    '%5c',
    '%252e',
    '%',
    '?',
    '#',
    '&',
    '=',
    ';',
    ',',
    '@',
    ':',
  ],
  ...[' ', '\t', '\r\n', '\0', '[', ']', '{id}', '$&', 'key', '&key=1', 'admin', 'é', '\ud800', '//OTHER/'],
];
const hostile = fc.array(fc.constantFrom(...TRAPS), { maxLength: 5 }).map((parts) => parts.join(''));
const text = fc.oneof({ weight: 4, arbitrary: hostile }, fc.string({ unit: 'binary', maxLength: 6 }));
const value = fc.oneof(
  { weight: 4, arbitrary: text },
  fc.array(text, { maxLength: 3 }),
  fc.dictionary(fc.oneof(text, fc.constant('known')), text, { maxKeys: 2 }),
  fc.jsonValue({ maxDepth: 1 }),
);
const STYLES = {
  path: ['simple', 'label', 'matrix'],
  query: ['form', 'spaceDelimited', 'pipeDelimited', 'deepObject'],
  header: ['simple'],
  cookie: ['form'],
};
const trial = fc.constantFrom('path', 'path', 'query', 'header', 'cookie').chain((place) =>
  fc.record({
    place: fc.constant(place),
    how: fc.record({
      style: fc.constantFrom(...STYLES[place]),
      explode: fc.boolean(),
      allowReserved: fc.boolean(),
    }),
    value,
  }),
);
const HEADERS = ['host', 'connection', 'user-agent', 'accept', 'accept-encoding', 'cookie', 'p'];

test('no argument value moves a request off its path or origin, or adds to it', async () => {
  const { call, origin } = await setupCaller({
    securitySchemes: { key: { type: 'apiKey', in: 'query', name: 'key' } },
    config: { credentials: new Map([['key', 'K']]), headers: { cookie: 'sid=S' } },
  });
  const other = await startAPI();
  const schema = { properties: { p: { properties: { known: {} } } } };
  const tally = { sent: 0, refused: 0 };

  const property = fc.asyncProperty(trial, async ({ place, how, value }) => {
    const path = place === 'path' ? '/a/{p}/z' : '/a/fixed/z';
    const operation = { path, parameters: [slot(place, 'p', how)], security: [['key']] };
    const args = JSON.stringify({ p: value }).replaceAll('OTHER', new URL(other.origin).host);
    const { sent, count, text } = await call(operation, args, { schema });
    tally[sent ? 'sent' : 'refused']++;
    // A request that went anywhere else would be neither seen here nor refused.
    if (!sent) return void expect(text).toMatch(/^bad_args: .*"p/);
    expect([count, `http://${sent.headers.host}`]).toEqual([1, origin]);

    const [, rawPath, query] = /^([^?#]*)\?([^#]*)$/.exec(sent.url);
    expect(rawPath).toMatch(/^\/v1\/a\/[^/\\]+\/z$/);
    expect(new URL(sent.url, origin).pathname).toBe(rawPath);
    for (const decoded of [decode(rawPath), decode(decode(rawPath))]) {
      const slashed = decoded.replaceAll('\\', '/');
      expect(posix.normalize(slashed)).toBe(slashed.replace(/\/+/g, '/'));
      expect(posix.normalize(slashed)).toMatch(/^\/v1\/a\/.+\/z$/s);
    }
    const pairs = [...new URLSearchParams(query.replaceAll(';', '&'))];
    expect(pairs.filter(([name]) => !/^(p|known|p\[.*\])$/s.test(name))).toEqual([['key', 'K']]);
    expect(HEADERS).toEqual(expect.arrayContaining(Object.keys(sent.headers)));
    expect(sent.headers.cookie.split(/; */).filter((cookie) => !/^(p|known)=/.test(cookie))).toEqual([
      'sid=S',
    ]);
  });
  await fc.assert(property, { seed: 8, numRuns: 600 });
  expect(other.seen).toEqual([]);
  expect(tally.sent).toBeGreaterThan(300);
  expect(tally.refused).toBeGreaterThan(40);
});
