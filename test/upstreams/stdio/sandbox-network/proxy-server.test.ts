import { once } from 'node:events';
import { request } from 'node:http';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { parseHostPattern } from '../../../../src/platform/host-patterns.js';
import { openTunnel, toBasicAuthorization } from '../../../../src/platform/proxy.js';
import { serveProxy } from '../../../../src/upstreams/stdio/sandbox/network/proxy-server.js';
import { startProxy } from '../../../harness/proxy.js';
import { startSite } from './setup-network.js';

/** A proxy that allows `site.test`, a name that only its injected resolver knows, and only once. */
async function setupProxy(port: number, options = {}) {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const listed = [`site.test:${port}`, '127.0.0.1'].map(parseHostPattern);
  const answers = [['127.0.0.1']];
  const rules = {
    listed,
    denied: [],
    registries: [],
    isAllowed: async () => false,
    resolve: async () => answers.shift() ?? Promise.reject(new Error('looked up twice')),
  };
  const proxy = serveProxy(listener, { rules, env: {}, onRefused() {}, onFailed() {}, ...options });
  onTestFinished(proxy.close);
  return {
    ...proxy,
    url: new URL(`http://127.0.0.1:${listener.address().port}`),
    target: `site.test:${port}`,
  };
}

test('the proxy dials the address that it checked, and names the host that it allowed', async () => {
  const site = await startSite();
  const { url, target } = await setupProxy(site.port);
  const headers = { host: 'other.test', 'proxy-authorization': 'Basic eDp5' };

  const [answer] = await once(
    request(url, { method: 'POST', path: `http://${target}/a?b`, headers }).end('c'),
    'response',
  );

  expect(await text(answer)).toBe('POST /a?b c');
  expect(site.requests[0].headers.host).toBe(target);
  expect(site.requests[0].headers).not.toHaveProperty('proxy-authorization');
});

test("the operator's own proxy is asked for the checked address", async () => {
  const site = await startSite();
  const outer = await startProxy([site.port]);
  const { url, target } = await setupProxy(site.port, { env: { HTTPS_PROXY: outer.url } });

  const socket = await openTunnel(url, target);
  socket.write('GET /through HTTP/1.0\r\n\r\n');

  expect(await text(socket)).toContain('GET /through');
  expect(outer.seen).toStrictEqual([`CONNECT ${site.host}`]);
});

test('the connections to a host end when it is no longer allowed', async () => {
  const site = await startSite(() => {});
  const { url, target, disconnect } = await setupProxy(site.port);
  const socket = (await openTunnel(url, target)).resume();
  socket.write('GET / HTTP/1.0\r\n\r\n');
  await expect.poll(() => site.requests).toHaveLength(1);

  disconnect(target);

  await expect
    .poll(() => [socket.readableEnded, site.requests[0].socket.destroyed])
    .toStrictEqual([true, true]);
});

test('a proxy on a shared loopback serves only the process that has its password', async () => {
  const site = await startSite();
  const { url, target } = await setupProxy(site.port, {
    authorization: toBasicAuthorization(new URL('http://sandbox:own@proxy.test')),
  });

  await expect(openTunnel(url, target)).rejects.toThrow('407');
  (await openTunnel(Object.assign(url, { username: 'sandbox', password: 'own' }), target)).destroy();
});
