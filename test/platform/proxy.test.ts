import { expect, test } from 'vitest';
import { findProxy } from '../../src/platform/proxy.js';

const BOTH = { HTTPS_PROXY: 'http://secure.test:1', HTTP_PROXY: 'plain.test:2' };
const hostFor = (url, env = {}) => findProxy(new URL(url), { ...BOTH, ...env })?.host;

test("a URL's scheme chooses the proxy variable, in either letter case", () => {
  const urls = ['https://a.test', 'wss://a.test', 'http://a.test', 'ws://a.test'];
  expect(urls.map((url) => hostFor(url))).toStrictEqual([
    'secure.test:1',
    'secure.test:1',
    'plain.test:2',
    'plain.test:2',
  ]);
  expect(hostFor('https://a.test', { https_proxy: 'lower.test:3' })).toBe('lower.test:3');
  expect(hostFor('http://a.test', { HTTP_PROXY: '' })).toBeUndefined();
});

test('this machine is never reached through a proxy', () => {
  const hosts = ['localhost', 'app.localhost', 'localhost.', '127.8.0.1', '[::1]', '[::ffff:127.0.0.1]'];
  expect(hosts.filter((host) => hostFor(`https://${host}:8443`))).toStrictEqual([]);
});

test.each([
  ['*', ['a.test', '192.0.2.1'], []],
  ['x.test, Corp.test', ['corp.test', 'a.corp.test'], ['acorp.test', 'corp.test.other.test']],
  ['.corp.test *.lab.test', ['corp.test', 'a.corp.test', 'a.lab.test'], ['test']],
  ['a.test:8443,b.test:443', ['a.test:8443', 'b.test'], ['a.test', 'b.test:8443']],
  ['192.0.2.0/25,2.200', ['192.0.2.7'], ['192.0.2.200']],
  [
    '2001:db8::1,[2001:db8::2]:443,2001:db8:1::/48',
    ['[2001:db8::1]', '[2001:db8::2]', '[2001:db8:1::9]'],
    ['[2001:db8::3]'],
  ],
  [',192.0.2.0/,192.0.2.0/99,', [], ['192.0.2.0', 'a.test']],
])('NO_PROXY=%s exempts only what it names', (NO_PROXY, direct, proxied) => {
  const hosts = [...direct, ...proxied];
  expect(hosts.filter((host) => hostFor(`https://${host}`, { NO_PROXY }))).toStrictEqual(proxied);
});

test('a proxy that cannot be used is refused without its password being repeated', () => {
  expect(() => hostFor('https://a.test', { HTTPS_PROXY: 'socks5://me:secret@proxy.test' })).toThrow(
    /^HTTPS_PROXY is not an http\(s\) URL(?!.*secret)/,
  );
});
