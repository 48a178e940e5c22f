import { expect, test } from 'vitest';
import { findFreePort } from '../../bench/targets/start-process.js';
import { createCertificate } from '../harness/certificate.js';
import { fixture, setupGateway } from '../harness/gateway.js';
import { setupDesktop } from './desktop.js';
import { ADDRESSES, setupTarget } from './target.js';

test.each(ADDRESSES)('mcp-remote signs in and lists tools at $host, path $path', async (address) => {
  const { gateway, url, expectListed } = await setupTarget(address);
  const desktop = setupDesktop(gateway);

  const bridge = desktop.start('mcp-remote', url);
  const [names] = await Promise.all([listToolNames(bridge), desktop.signInWithBrowser()]);

  expect(names).toContain('fx_echo');
  await expectListed();
});

test('mcp-remote lists tools with an agent token', async () => {
  const { gateway, url } = await setupTarget();
  const header = `Authorization: Bearer ${await gateway.createToken()}`;

  const bridge = setupDesktop(gateway).start('mcp-remote', url, '--header', header);

  expect(await listToolNames(bridge)).toContain('fx_echo');
});

test("one client signs in at a profile's URL over HTTPS, while another keeps working at localhost", async () => {
  const [files, port] = [createCertificate('localhost'), await findFreePort()];
  const gateway = await setupGateway({
    config: {
      publicUrl: `https://localhost:${port}`,
      tls: { ...files, host: '127.0.0.1', port },
      mcpServers: { fx: fixture(), home: fixture() },
      profiles: { work: { allow: ['fx:all'] } },
    },
  });
  await gateway.settled();
  async function signIn(url) {
    const desktop = setupDesktop(gateway, { NODE_EXTRA_CA_CERTS: files.cert });
    const bridge = desktop.start('mcp-remote', url);
    const [names] = await Promise.all([listToolNames(bridge), desktop.signInWithBrowser()]);
    return { names, call: (name) => bridge.request('tools/call', { name }) };
  }

  const local = await signIn(`http://localhost:${gateway.port}/mcp`);
  const work = await signIn(`https://localhost:${port}/mcp/work`);

  expect(work.names).not.toContain('home_write');
  expect((await work.call('fx_write')).content).toEqual([{ type: 'text', text: 'written' }]);
  expect((await local.call('home_write')).content).toEqual([{ type: 'text', text: 'written' }]);
});

/** Plays the stdio-only app that starts the bridge. */
async function listToolNames(bridge) {
  const clientInfo = { name: 'gatehouse-test', version: '1' };
  await bridge.request('initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  bridge.notify('notifications/initialized');
  const { tools } = await bridge.request('tools/list');
  return tools.map(({ name }) => name);
}
