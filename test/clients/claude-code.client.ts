import { expect, test } from 'vitest';
import { setupDesktop } from './desktop.js';
import { ADDRESSES, setupTarget } from './target.js';

test.each(ADDRESSES)('Claude Code signs in and lists tools at $host, path $path', async (address) => {
  const { gateway, url, expectListed } = await setupTarget(address);
  const desktop = setupDesktop(gateway);
  await desktop.run('claude', 'mcp', 'add', '--transport', 'http', 'gatehouse', url);

  const login = desktop.startInTerminal('claude', 'mcp', 'login', 'gatehouse');
  await desktop.signInWithBrowser();
  await login.succeed();

  // It prints no tool names, so the gateway's log is the witness.
  expect(await desktop.run('claude', 'mcp', 'list')).toMatch(/gatehouse: .* Connected$/m);
  await expectListed();
});

test('Claude Code lists tools with an agent token', async () => {
  const { gateway, url, expectListed } = await setupTarget();
  const desktop = setupDesktop(gateway);
  const header = `Authorization: Bearer ${await gateway.createToken()}`;
  await desktop.run('claude', 'mcp', 'add', '--transport', 'http', 'gatehouse', url, '--header', header);

  expect(await desktop.run('claude', 'mcp', 'list')).toMatch(/gatehouse: .* Connected$/m);
  await expectListed();
});
