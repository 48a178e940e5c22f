import { expect, test } from 'vitest';
import {
  formatDestination,
  parseDestination,
  parseHostPattern,
} from '../../../../src/platform/host-patterns.js';
import { checkDestination } from '../../../../src/upstreams/stdio/sandbox/network/host-check.js';

const PUBLIC = '93.184.216.34';

/** Judges a destination with an injected resolver, and dials nothing. */
async function check(
  destination,
  listed: string[],
  { addresses = [PUBLIC], allowed = [], denied = [] } = {},
) {
  const lookups = [];
  const verdict = await checkDestination(parseDestination(destination), {
    listed: listed.map(parseHostPattern),
    denied: denied.map(parseHostPattern),
    registries: [],
    isAllowed: async (asked) => allowed.includes(formatDestination(asked)),
    resolve: async (name) => lookups.push(name) && addresses,
  });
  return { ...verdict, lookups };
}

test.each([
  ['api.test', 'api.test:443', 'allowed'],
  ['api.test', 'API.Test.:80', 'allowed'],
  ['api.test', 'api.test:22', 'refused'],
  ['api.test', 'sub.api.test:443', 'refused'],
  ['api.test:8443', 'api.test:8443', 'allowed'],
  ['api.test:8443', 'api.test:443', 'refused'],
  ['*.cdn.test', 'a.b.cdn.test:443', 'allowed'],
  ['*.cdn.test', 'cdn.test:443', 'refused'],
  ['*.cdn.test', 'evilcdn.test:443', 'refused'],
  ['bücher.test', 'xn--bcher-kva.test:443', 'allowed'],
  ['127.0.0.1', '127.0.0.1:8080', 'refused'],
  ['10.0.0.5:80', '0xa000005:80', 'allowed'],
  ['[fd00::5]:80', '[FD00:0::5]:80', 'allowed'],
])('with %s on the list, %s is %s', async (listed, destination, kind) => {
  expect((await check(destination, [listed])).kind).toBe(kind);
});

test('a name that is not allowed is never looked up', async () => {
  expect(await check('data.evil.test:443', ['api.test'])).toMatchObject({ kind: 'refused', lookups: [] });
});

test('a name on a private address is refused unless that address is listed too', async () => {
  for (const address of ['10.0.0.5', '127.0.0.1', '::1', '::ffff:10.0.0.5', 'fd00::5'])
    expect(await check('nas.test:443', ['*.test'], { addresses: [address] })).toMatchObject({
      kind: 'refused',
      privateAddress: address,
    });
  const addresses = ['10.0.0.5'];
  expect((await check('nas.test:81', ['nas.test:81', '10.0.0.5:82'], { addresses })).kind).toBe('refused');
  for (const listed of ['10.0.0.5', '10.0.0.5:81'])
    expect(await check('nas.test:81', ['nas.test:81', listed], { addresses })).toMatchObject({ addresses });
});

test('only the checked addresses of a name may be dialled', async () => {
  const verdict = await check('api.test:443', ['api.test'], { addresses: ['10.0.0.5', PUBLIC] });
  expect(verdict).toStrictEqual({ kind: 'allowed', addresses: [PUBLIC], lookups: ['api.test'] });
});

test('a host that an admin allowed opens that port alone, and never a private address', async () => {
  const allowed = ['new.test:22'];
  expect((await check('new.test:22', [], { allowed })).kind).toBe('allowed');
  expect((await check('new.test:443', [], { allowed })).kind).toBe('refused');
  expect((await check('new.test:22', ['10.0.0.5'], { allowed, addresses: ['10.0.0.5'] })).kind).toBe(
    'refused',
  );
});

test('a denied host is refused on every port, whatever allows it', async () => {
  const rules = { allowed: ['ads.test:8443'], denied: ['ads.test'] };
  for (const port of [443, 8443])
    expect((await check(`ads.test:${port}`, ['*.test'], rules)).kind).toBe('refused');
});
