import { expect, test } from 'vitest';
import { QUIET_CODEX_CONFIG, setupDesktop } from './desktop.js';
import { ADDRESSES, setupTarget } from './target.js';

test.each(ADDRESSES)('Codex signs in and lists tools at $host, path $path', async (address) => {
  const { gateway, url, expectListed } = await setupTarget(address);
  const desktop = setupCodex(gateway);

  const adding = desktop.start('codex', 'mcp', 'add', 'gatehouse', '--url', url);
  await desktop.signInWithBrowser();
  await adding.succeed();

  expect(await listToolNames(desktop)).toContain('fx_echo');
  await expectListed();
});

test('Codex lists tools with an agent token', async () => {
  const { gateway, url } = await setupTarget();
  const desktop = setupCodex(gateway, { AGENT_TOKEN: await gateway.createToken() });
  await desktop.run(
    'codex',
    'mcp',
    'add',
    'gatehouse',
    '--url',
    url,
    '--bearer-token-env-var',
    'AGENT_TOKEN',
  );

  expect(await listToolNames(desktop)).toContain('fx_echo');
});

function setupCodex(gateway, env = {}) {
  const desktop = setupDesktop(gateway, env);
  desktop.writeFile('.codex/config.toml', QUIET_CODEX_CONFIG);
  return desktop;
}

/** `codex mcp list` does not connect, so this asks the server that Codex's editor extensions use. */
async function listToolNames(desktop) {
  const server = desktop.start('codex', 'app-server');
  await server.request('initialize', { clientInfo: { name: 'gatehouse-test', version: '1' } });
  server.notify('initialized');
  const { data } = await server.request('mcpServerStatus/list');
  return Object.keys(data.find(({ name }) => name === 'gatehouse').tools);
}
