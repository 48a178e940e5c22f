// Names under corp.test exist only at the tests' proxy, so whatever reaches them has gone through it.
import { expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { createGuardedFetch } from '../../src/platform/guarded-fetch.js';
import { withHTTPClient } from '../../src/platform/http-client.js';
import { createNotifier } from '../../src/platform/notifier.js';
import { ADA, setupSSO } from '../auth/sso/setup-sso.js';
import { publishThrough } from '../client/start-service.js';
import { connect, fullFixture } from '../harness/full.js';
import { MAIN, setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { setupNotices } from '../harness/notices.js';
import { createPrivateAuthority, HAS_OPENSSL, startProxy } from '../harness/proxy.js';
import { startRemoteServer } from '../harness/remote-server.js';
import { setupRemoteServer } from '../upstreams/http/oauth/remote-server.js';
import { setupScriptedIssuer } from '../upstreams/http/oauth/scripted-issuer.js';
import { startAuthCommand } from '../upstreams/http/oauth/setup-sign-in.js';
import { buildDocument, startService } from '../upstreams/openapi/load-setup.js';

const portOf = (url) => Number(new URL(url).port);

function useProxy(url) {
  vi.stubEnv('HTTP_PROXY', url).stubEnv('HTTPS_PROXY', url);
  onTestFinished(() => void vi.unstubAllEnvs());
}

function createFetch(origins, resolve) {
  const trust = { origins, loopback: false };
  return createGuardedFetch({ trust, resolve, maxBytes: 100, timeoutMs: 30_000, clock: systemClock });
}

test.skipIf(!HAS_OPENSSL)('remote servers and REST APIs are reached through the proxy', async () => {
  const authority = createPrivateAuthority();
  const remote = await startRemoteServer();
  const api = await startService({ '/spec': (_, response) => response.end(JSON.stringify(buildDocument())) });
  const [remoteTLS, apiTLS] = await Promise.all([remote.port, portOf(api.origin)].map(authority.secure));
  const proxy = await startProxy([remote.port, remoteTLS, apiTLS]);
  const baseUrl = `https://api.corp.test:${apiTLS}`;
  const mcpServers = {
    secure: { url: `https://mcp.corp.test:${remoteTLS}/mcp` },
    plain: { url: `http://mcp.corp.test:${remote.port}/mcp` },
    local: { url: remote.url },
    pets: { type: 'openapi', spec: `${baseUrl}/spec`, baseUrl },
    misnamed: { url: `https://mcp.other.test:${remoteTLS}/mcp` },
  };
  const env = {
    HTTPS_PROXY: `https://me:p%40ss@localhost:${await authority.secure(proxy.port)}`,
    HTTP_PROXY: proxy.url,
    NODE_EXTRA_CA_CERTS: authority.file,
  };
  const gateway = await setupGateway({ config: { mcpServers }, env });
  const client = await connect(gateway, await gateway.createToken(), 'modern');

  for (const name of ['secure', 'plain', 'local']) expect(await client.callText(`${name}_echo`)).toBe('full');
  await expect.poll(() => client.callText('pets_listPets')).toContain('{}');
  await expect.poll(() => gateway.stdout + gateway.stderr).toMatch(/"misnamed".*certificate is not valid/);
  expect(proxy.seen).toContain(`CONNECT mcp.corp.test:${remoteTLS}`);
  expect(proxy.seen).toContain(`POST ${mcpServers.plain.url}`);
  expect(proxy.seen.join()).not.toContain('127.0.0.1');
  expect(JSON.stringify([remote.received(), api.requests])).not.toContain('proxy-authorization');
});

/** `publish` gives a loopback server an https origin that only the proxy in `env` can reach. */
async function setupCorporateNetwork() {
  const authority = createPrivateAuthority();
  const proxy = await startProxy();
  async function publish(name, origin) {
    proxy.ports.push(await authority.secure(portOf(origin)));
    return `https://${name}.corp.test:${proxy.ports.at(-1)}`;
  }
  return { publish, env: { HTTPS_PROXY: proxy.url, NODE_EXTRA_CA_CERTS: authority.file } };
}

test.skipIf(!HAS_OPENSSL)('a sign-in to a remote server, and its refresh, go through the proxy', async () => {
  const { publish, env } = await setupCorporateNetwork();
  const issuer = await setupScriptedIssuer();
  const iss = await publish('id', issuer.origin);
  issuer.metadata = {
    issuer: iss,
    authorization_endpoint: `${iss}/authorize`,
    token_endpoint: `${iss}/token`,
    registration_endpoint: `${iss}/register`,
  };
  const remote = await setupRemoteServer({ issuer: iss, identify: (token) => token === 'access-2' && 'ada' });
  remote.origin = await publish('mcp', remote.origin);
  remote.resource = `${remote.origin}/mcp`;
  const gateway = await setupGateway({ config: { mcpServers: { notes: { url: remote.resource } } }, env });

  const { link, done } = await startAuthCommand(gateway, 'notes', '--trust', iss);
  await fetch(issuer.approve(link, { iss }));

  expect(await done).toMatchObject({ code: 0 });
  const client = await connect(gateway, await gateway.createToken(), 'modern');
  await expect.poll(() => client.callText('notes_whoami')).toBe('ada');
});

test.skipIf(!HAS_OPENSSL)('single sign-on goes through the proxy', async () => {
  const { publish, env } = await setupCorporateNetwork();
  let iss = '';
  async function start({ config: { sso } }) {
    iss = await publish('id', sso.issuer);
    return setupGateway({ config: { sso: { ...sso, issuer: iss } }, env });
  }
  const { provider, signIn } = await setupSSO({}, { start });
  provider.discovery = { issuer: iss, token_endpoint: `${iss}/token`, jwks_uri: `${iss}/keys` };
  provider.discovery.authorization_endpoint = `${iss}/authorize`;
  provider.discovery.userinfo_endpoint = undefined;

  expect((await signIn({ ...ADA, iss })).isIn).toBe(true);
});

test.skipIf(!HAS_OPENSSL)('a tunnel is dialled through the proxy', async () => {
  const { publish, env } = await setupCorporateNetwork();
  const config = { allowedHosts: ['gateway.corp.test'], mcpServers: { full: { type: 'tunnel' } } };
  const gateway = await setupInProcessGateway({ config });
  const { command, args } = fullFixture();
  await publishThrough(gateway, 'full', [MAIN, 'connect', '--', command, ...args], {
    GATEHOUSE_URL: await publish('gateway', gateway.origin),
    ...env,
  });
  const client = await connect(gateway, await gateway.createToken(), 'modern');
  expect(await client.callText('full_echo')).toBe('full');
});

test("a proxy's refusal is reported as the proxy's, with the fix and without its password", async () => {
  const proxy = await startProxy();
  useProxy(proxy.url.replace('p%40ss', 'mistaken'));
  const mcpServers = { a: { url: 'https://mcp.corp.test/mcp' }, b: { url: 'http://mcp.corp.test/mcp' } };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  for (const name of ['a', 'b']) {
    const cause = new RegExp(`"${name}".*the proxy answered HTTP 407. Put its user and password`);
    await expect.poll(() => gateway.stdout).toMatch(cause);
  }
  expect(gateway.stdout + gateway.stderr).not.toMatch(/mistaken|may or may not/);
});

test('a notice goes through the proxy', async () => {
  const { url, received } = await setupNotices();
  useProxy((await startProxy([portOf(url)])).url);
  const notify = createNotifier({ notify: url.replace('127.0.0.1', 'chat.corp.test') }, systemClock, console);
  notify({ event: 'ask', title: 'x', link: 'https://gateway.corp.test/' });
  await expect.poll(() => received).toMatchObject([{ path: '/secret-topic', title: 'x' }]);
});

test("a sign-in's trusted origin goes to the proxy by name", async () => {
  const port = portOf((await startService()).origin);
  useProxy((await startProxy([port])).url);
  const origin = `http://sso.corp.test:${port}`;
  const fetch = createFetch([origin], () => Promise.reject(new Error('no such name')));
  expect(await (await fetch(origin)).text()).toBe('{}');
});

test('a name that the address guard cannot find public never reaches the proxy', async () => {
  const proxy = await startProxy();
  useProxy(proxy.url);
  const url = 'https://stranger.corp.test/';
  await expect(createFetch([], async () => ['127.0.0.1'])(url)).rejects.toThrow('is not on a public address');
  await expect(createFetch([], () => Promise.reject(new Error()))(url)).rejects.toThrow('cannot be checked');
  expect(proxy.seen).toStrictEqual([]);
});

test('the proxy is asked for the address that was checked, and not for the name', async () => {
  const proxy = await startProxy();
  useProxy(proxy.url);
  const options = { signal: new AbortController().signal, addresses: ['::1', '127.0.0.1'] };
  const sent = withHTTPClient(`https://stranger.corp.test:${proxy.port}`, options, (client) =>
    client.send({ method: 'GET', path: '/', headers: {} }),
  );
  await expect(sent).rejects.toThrow('the proxy answered HTTP 403');
  expect(proxy.seen).toStrictEqual([`CONNECT 127.0.0.1:${proxy.port}`]);
});

test.skipIf(!HAS_OPENSSL)(
  'an unknown certificate authority is answered with NODE_EXTRA_CA_CERTS',
  async () => {
    const port = await createPrivateAuthority().secure((await startRemoteServer()).port);
    const url = `https://localhost:${port}`;
    const mcpServers = { mcp: { url }, api: { type: 'openapi', spec: `${url}/spec` } };
    const gateway = await setupInProcessGateway({ config: { mcpServers } });
    for (const name of ['mcp', 'api'])
      await expect.poll(() => gateway.stdout).toMatch(new RegExp(`"${name}".*NODE_EXTRA_CA_CERTS`));
    expect(gateway.stdout).not.toContain('may or may not');
    await expect(createFetch([url], async () => ['127.0.0.1'])(url)).rejects.toThrow('NODE_EXTRA_CA_CERTS');
  },
);
