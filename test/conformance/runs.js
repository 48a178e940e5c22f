// A run has a name, the scenarios that it is judged on, and `perform`, which leaves the suite's checks in a folder.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { fileURLToPath } from 'node:url';
import { EXPECTED_FAILURES } from './expected-failures.js';
import { playBrowser } from './play-browser.js';
import { startGateway } from './start-gateway.js';
import { startTokenProxy } from './token-proxy.js';

const REVISIONS = { legacy: '2025-11-25', modern: '2026-07-28' };
const ERAS = Object.keys(REVISIONS);

/** The suite runs these with 2026-07-28 but does not score them yet. The gateway is held to them all the same. */
const HEADER_SCENARIOS = ['http-header-validation', 'http-custom-header-server-validation'];

export function listRuns(suite) {
  const throughGateway = ERAS.flatMap((client) =>
    ERAS.flatMap((upstream) =>
      ['http', 'stdio'].map((transport) => gatewayRun(suite, { client, upstream, transport })),
    ),
  );
  return [...ERAS.map((era) => controlRun(suite, era)), ...throughGateway, authorizationRun(suite)];
}

/** Starts a fixture if it is remote, and gives its config entry. */
async function provideFixture({ start }, era, transport) {
  const args = [fileURLToPath(new URL(`fixtures/${era}-server.js`, import.meta.url)), transport];
  if (transport === 'stdio') return { command: process.execPath, args };
  return { url: `${await start('fixture', [process.execPath, ...args]).read(/listening on (\S+)/)}/mcp` };
}

function testServer(suite, { start }, url, era) {
  return start('suite', suite.commandLine('server', '--url', url, '--requirements', REVISIONS[era])).ended;
}

/** With no gateway, so that a fault in a fixture is not taken for one of the gateway's. */
function controlRun(suite, era) {
  return {
    name: `${REVISIONS[era]}, ${era} fixture alone`,
    scenarios: suite.listRequired(REVISIONS[era]),
    expected: [],
    perform: async (stage) => testServer(suite, stage, (await provideFixture(stage, era, 'http')).url, era),
  };
}

function gatewayRun(suite, { client, upstream, transport }) {
  const needsIsolation = client === 'modern' && (upstream === 'legacy' || transport === 'stdio');
  return {
    name: `${REVISIONS[client]}, ${upstream} upstream, ${transport}`,
    scenarios: [...suite.listRequired(REVISIONS[client]), ...(client === 'modern' ? HEADER_SCENARIOS : [])],
    expected: client === 'modern' && upstream === 'legacy' ? EXPECTED_FAILURES.legacyUpstream : [],
    async perform(stage) {
      // The suite calls fixed names, so there is no prefix, and it expects to be told of added tools.
      const fixture = { ...(await provideFixture(stage, upstream, transport)), prefix: '', pin: 'warn' };
      const gateway = await startGateway(stage, needsIsolation ? isolateRoots(fixture) : { fixture });
      const proxy = await startTokenProxy(gateway.url.port, await gateway.createToken());
      await testServer(suite, stage, proxy.url, client).finally(proxy.stop);
    },
  };
}

/**
 * Roots never reach a shared child or session, so their tools come from isolated entries. Each has its own, because
 * the calls to a server that has asked for roots start with a round that the suite does not expect.
 */
function isolateRoots(fixture) {
  const tools = ['test_input_required_result_list_roots', 'test_input_required_result_multiple_inputs'];
  const isolate = (tool) => ({
    ...fixture,
    isolation: 'grant',
    only: [tool],
    hide: ['*prompt*', 'test://*'],
  });
  return { fixture: { ...fixture, hide: tools }, roots: isolate(tools[0]), inputs: isolate(tools[1]) };
}

function authorizationRun(suite) {
  return {
    name: 'authorization',
    scenarios: ['authorization-server-metadata-endpoint', 'authorization-code-grant'],
    expected: EXPECTED_FAILURES.authorization,
    async perform(stage) {
      const { url, readCode } = await startGateway(stage, {
        fixture: await provideFixture(stage, 'modern', 'stdio'),
      });
      const port = await findFreePort();
      const clientID = await registerClient(url, `http://127.0.0.1:${port}/callback`);
      const options = [
        '--url',
        url.origin,
        '--resource',
        url.href,
        `--client-id=${clientID}`,
        '--port',
        port,
      ];
      const { read, ended } = stage.start('suite', suite.commandLine('authorization', ...options));
      await playBrowser(await read(/^(http\S+code_challenge\S+)$/), readCode);
      await ended;
    },
  };
}

async function registerClient(gatewayURL, redirectURI) {
  const response = await fetch(new URL('/oauth2/register', gatewayURL), {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ redirect_uris: [redirectURI], token_endpoint_auth_method: 'none' }),
  });
  if (!response.ok) throw new Error(`The client was not registered: ${await response.text()}`);
  return (await response.json()).client_id;
}

async function findFreePort() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return String(port);
}
