import { join } from 'node:path';
import { PassThrough, Readable } from 'node:stream';
import { createGzip } from 'node:zlib';
import SQLite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { setupClockedGateway } from '../harness/gateway.js';
import { runDoctor, setupProxiedGateway } from './doctor-setup.js';

const isStream = (answer) => answer.headers['content-type'] === 'text/event-stream';

function countRows(gateway, table) {
  const db = new SQLite(join(gateway.dataDir, 'gatehouse.db'), { readonly: true });
  const count = db.prepare(`select count(*) from "${table}"`).pluck().get();
  db.close();
  return count;
}

test('a faithful proxy passes without a client or grant being left behind', async () => {
  const { gateway } = await setupProxiedGateway({}, { limits: { agentTokensPerUser: 1 } });
  await gateway.createToken(['*'], 'doctor');

  const { code, findings } = await runDoctor(gateway);

  expect(code).toBe(0);
  expect(
    findings.filter(({ id, level }) => id.startsWith('url:') && level === 'ok').map(({ id }) => id),
  ).toStrictEqual([
    'url:reach',
    'url:metadata',
    'url:challenge',
    'url:host',
    'url:authorization',
    'url:stream',
  ]);
  expect(findings.map(({ id }) => id)).not.toContain('url:trusted-proxies');
  expect(countRows(gateway, 'grants')).toBe(1);
  expect(countRows(gateway, 'oauthClient')).toBe(0);
});

test('a proxy that holds a stream back is a fault', async () => {
  const { gateway } = await setupProxiedGateway({
    onAnswer: (answer) => isStream(answer) && new PassThrough(),
  });

  const { code, faults, byID } = await runDoctor(gateway);

  expect({ code, faults }).toStrictEqual({ code: 1, faults: ['url:stream'] });
  expect(byID['url:stream'].fix).toContain('proxy_buffering off');
  expect(countRows(gateway, 'grants')).toBe(0);
});

test("a compressor's own first bytes do not pass for the stream's", async () => {
  const { gateway } = await setupProxiedGateway({
    onAnswer(answer, incoming) {
      if (!isStream(answer) || !incoming.headers['accept-encoding']?.includes('gzip')) return;
      answer.headers['content-encoding'] = 'gzip';
      return answer.on('error', () => {}).pipe(createGzip());
    },
  });

  expect((await runDoctor(gateway)).byID['url:stream'].message).toContain('buffers');
});

test('a proxy that ends a stream at once is a fault', async () => {
  const { gateway } = await setupProxiedGateway({
    onAnswer: (answer) => isStream(answer) && Readable.from([]),
  });

  expect((await runDoctor(gateway)).byID['url:stream'].message).toContain('ended before its first bytes');
});

test('a proxy that drops Authorization is a fault', async () => {
  const { gateway } = await setupProxiedGateway({
    onRequest: ({ headers }) => void Reflect.deleteProperty(headers, 'authorization'),
  });

  const { faults, byID } = await runDoctor(gateway);

  expect(faults).toStrictEqual(['url:authorization']);
  expect(byID['url:stream'].level).toBe('note');
});

test('a proxy that drops the challenge is a fault', async () => {
  const { gateway } = await setupProxiedGateway({
    onAnswer: ({ headers }) => void Reflect.deleteProperty(headers, 'www-authenticate'),
  });

  expect((await runDoctor(gateway)).faults).toStrictEqual(['url:challenge']);
});

test('metadata that is missing or names another issuer is a fault', async () => {
  const { gateway } = await setupProxiedGateway({
    onRequest({ url }, outgoing) {
      if (url.endsWith('/oauth-protected-resource/mcp')) outgoing.writeHead(404).end();
      if (url.endsWith('/oauth-authorization-server')) outgoing.end('{"issuer":"https://old.example"}');
      return outgoing.writableEnded;
    },
  });

  const { faults, byID } = await runDoctor(gateway);

  expect(faults).toStrictEqual(['url:metadata']);
  expect(byID['url:metadata'].message).toContain('/oauth-protected-resource/mcp answers 404');
  expect(byID['url:metadata'].message).toContain('"issuer" as "https://old.example"');
});

test('a proxy that sends a Host which the gateway refuses is a fault', async () => {
  const { gateway } = await setupProxiedGateway({
    onRequest: ({ headers }) => Object.assign(headers, { host: 'backend:8414' }),
  });

  const { faults, byID } = await runDoctor(gateway);

  expect(faults).toStrictEqual(['url:reach']);
  expect(byID['url:reach'].fix).toContain('allowedHosts');
});

test('a proxy that rewrites Host to the local URL is a fault until localUrl is off', async () => {
  const examine = async (config) => {
    const { gateway } = await setupProxiedGateway(
      { onRequest: ({ headers }) => Object.assign(headers, { host: `127.0.0.1:${gateway.port}` }) },
      config,
    );
    return runDoctor(gateway);
  };

  const { faults, byID } = await examine({});

  expect(faults).toStrictEqual(['url:local-host']);
  expect(byID['url:local-host'].fix).toContain('"localUrl": false');
  expect((await examine({ localUrl: false })).faults).toStrictEqual([]);
});

test('it warns of a proxy that is loosely set up', async () => {
  const { gateway } = await setupProxiedGateway(
    { onRequest: ({ headers }) => Object.assign(headers, { host: 'localhost' }) },
    { trustedProxies: [] },
  );

  const { code, byID } = await runDoctor(gateway);

  expect(code).toBe(0);
  expect([byID['url:host'].level, byID['url:trusted-proxies'].level]).toStrictEqual(['warning', 'warning']);
});

test('another gateway with the same public URL is sent no token', async () => {
  const { gateway, proxy } = await setupProxiedGateway();
  proxy.target = (await setupClockedGateway({ config: { publicUrl: proxy.origin, mcpServers: {} } })).port;

  const { faults, byID } = await runDoctor(gateway);

  expect(faults).toStrictEqual(['url:reach']);
  expect(byID['url:reach'].message).toContain('another gateway');
  expect(proxy.seen.filter((headers) => 'authorization' in headers)).toStrictEqual([]);
});

test.each([
  [302, { location: '/login?secret=1' }, /redirects to "\/login"/],
  [502, {}, /does not reach the gateway/],
])('a proxy that answers %i itself is a fault', async (status, headers, message) => {
  const { gateway } = await setupProxiedGateway({
    onRequest: (_, outgoing) => outgoing.writeHead(status, headers).end().writableEnded,
  });

  const { code, byID } = await runDoctor(gateway);

  expect(code).toBe(1);
  expect(byID['url:reach'].message).toMatch(message);
});

test('a public URL where nothing listens is a fault that says where to point the proxy', async () => {
  const { gateway, proxy } = await setupProxiedGateway();
  proxy.close();

  const { faults, byID } = await runDoctor(gateway);

  expect(faults).toStrictEqual(['url:reach']);
  expect(byID['url:reach'].fix).toContain(`http://127.0.0.1:${gateway.port}`);
});

test('it tries the URL that is served when the config has another', async () => {
  const { gateway } = await setupProxiedGateway();
  gateway.writeConfig({ publicUrl: gateway.origin, mcpServers: {} });

  const { byID } = await runDoctor(gateway);

  expect(byID['url:reach'].message).not.toContain(gateway.origin);
  expect(byID['url:changed'].level).toBe('warning');
});
