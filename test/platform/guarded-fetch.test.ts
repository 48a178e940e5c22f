import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createGuardedFetch } from '../../src/platform/guarded-fetch.js';
import { createTestClock } from '../harness/clock.js';

/** Every name resolves to the one server that this starts, so no request can go anywhere else. */
async function setupFetch(answer = (_request, response) => response.end('ok'), options = {}) {
  const requests = [];
  let connections = 0;
  const server = createServer((request, response) => {
    requests.push(request);
    answer(request, response);
  }).on('connection', () => connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const [own, other] = [`http://own.test:${port}`, `http://other.test:${port}`];
  const resolve = vi.fn(async () => ['127.0.0.1']);
  const clock = createTestClock();
  const fetch = createGuardedFetch({
    trust: { origins: [own, other], loopback: false },
    configured: { origin: own, headers: { 'x-key': 'secret' } },
    maxBytes: 100,
    timeoutMs: 30_000,
    clock,
    resolve,
    ...options,
  });
  return { fetch, own, other, port, requests, resolve, clock, connections: () => connections };
}

test('a name is dialled at the address that its one lookup gave', async () => {
  const { fetch, own, port, requests, resolve } = await setupFetch();
  expect(await (await fetch(`${own}/a?b`)).text()).toBe('ok');
  expect(resolve.mock.calls).toStrictEqual([['own.test']]);
  expect(requests[0]).toMatchObject({ url: '/a?b', headers: { host: `own.test:${port}` } });
});

test('a name that resolves to a private address is never dialled', async () => {
  const { fetch, port, connections } = await setupFetch();
  await expect(fetch(`https://stranger.test:${port}`)).rejects.toThrow('is not on a public address');
  expect(connections()).toBe(0);
});

test('configured headers go to their own origin alone', async () => {
  const { fetch, own, other, requests } = await setupFetch();
  await fetch(own);
  await fetch(other);
  expect(requests.map(({ headers }) => headers['x-key'])).toStrictEqual(['secret', undefined]);
});

test('a redirect is handed back, not followed', async () => {
  const { fetch, own, requests } = await setupFetch((_, response) =>
    response.writeHead(307, { location: '/next' }).end(),
  );
  expect((await fetch(own)).headers.get('location')).toBe('/next');
  expect(requests).toHaveLength(1);
});

test('an answer past the cap fails at once with an error that names only the origin', async () => {
  const { fetch, own } = await setupFetch((_, response) => response.write('x'.repeat(101)));
  await expect(fetch(`${own}/secret-path`)).rejects.toThrow(
    `a request to ${own} failed: the answer is larger than 100 bytes`,
  );
});

test('the time limit cuts off a body that never ends', async () => {
  const { fetch, own, requests, clock } = await setupFetch((_, response) => response.write('x'));
  const failed = expect(fetch(own)).rejects.toThrow('no answer within 30 s');
  await expect.poll(() => requests).toHaveLength(1);
  clock.advance(30_000);
  await failed;
  await expect.poll(() => requests[0].socket.destroyed).toBe(true);
});

test('the time limit covers the name lookup', async () => {
  const { fetch, own, clock } = await setupFetch(undefined, { resolve: () => new Promise(() => {}) });
  const failed = expect(fetch(own)).rejects.toThrow('no answer within 30 s');
  clock.advance(30_000);
  await failed;
});

test('with no room for a body, the headers of an endless stream are enough', async () => {
  const { fetch, own } = await setupFetch((_, response) => response.write(': open\n'), { maxBytes: 0 });
  expect((await fetch(own)).status).toBe(200);
});

test('https to a port without TLS is named as that', async () => {
  const trust = { origins: [], loopback: true };
  const { fetch, port } = await setupFetch(undefined, { trust });
  await expect(fetch(`https://127.0.0.1:${port}/`)).rejects.toThrow('it does not speak TLS');
});
