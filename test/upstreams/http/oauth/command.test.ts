import { expect, test } from 'vitest';
import { fixture, setupFolder } from '../../../harness/gateway.js';
import { listen } from './remote-server.js';
import { setupProtectedServer, startAuthCommand } from './setup-sign-in.js';

test('with no gateway running, the command itself receives the browser', async () => {
  const { folder, issuer } = await setupProtectedServer();
  const { link, done } = await startAuthCommand(folder, 'notes');
  expect(await (await fetch(issuer.approve(link))).text()).toContain('Signed in to notes');
  expect(await done).toMatchObject({ code: 0, stdout: expect.stringContaining('Signed in to "notes"') });
});

test("it takes a free port if the gateway's is in use", async () => {
  const { folder, issuer, remote, config } = await setupProtectedServer();
  folder.writeConfig({ ...config, port: Number(new URL(remote.origin).port) });
  const { link, done } = await startAuthCommand(folder, 'notes');
  await fetch(issuer.approve(link));
  expect(await done).toMatchObject({ code: 0, stderr: expect.stringContaining('a free port') });
});

test('only the right pasted address finishes a sign-in', async () => {
  const { folder, issuer } = await setupProtectedServer({ entry: { account: 'user' } });
  const { link, done, child } = await startAuthCommand(folder, 'notes');
  const wayBack = issuer.approve(link);
  // With no gateway there is no session, so the owner's own account is linked by the paste alone.
  expect(await (await fetch(wayBack)).text()).toContain('paste this page');
  child.stdin.write(`${link}\n${wayBack}\n`);
  expect(await done).toMatchObject({ code: 0, stderr: expect.stringContaining('still waiting') });
});

test('a denial is reported in both the browser and the command', async () => {
  const { folder, issuer } = await setupProtectedServer();
  const { link, done } = await startAuthCommand(folder, 'notes');
  const page = await fetch(issuer.approve(link, { error: 'access_denied', error_description: '<i>no' }));
  expect([page.status, await page.text()]).toStrictEqual([400, expect.stringContaining('&lt;i&gt;no')]);
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining('access_denied') });
});

test('Ctrl-C ends the wait', async () => {
  const { folder } = await setupProtectedServer();
  const { done, child } = await startAuthCommand(folder, 'notes');
  child.kill('SIGINT');
  expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining('interrupted') });
});

// 127.0.0.2 stands for a server elsewhere: it is none of this machine's usual names. Only Linux has it by default.
test.runIf(process.platform === 'linux')(
  'a server elsewhere cannot name a private authorization server without --trust',
  async () => {
    const { folder, issuer } = await setupProtectedServer({ host: '127.0.0.2' });
    const refused = await folder.run('servers', 'auth', 'notes');
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(`--trust ${issuer.origin}`) });
    expect(issuer.requests).toStrictEqual([]);

    const { link, done } = await startAuthCommand(folder, 'notes', '--trust', issuer.origin);
    await fetch(issuer.approve(link));
    expect((await done).code).toBe(0);
  },
);

test('a server that has no sign-in is refused with the reason', async () => {
  const open = await listen((request, response) =>
    response.writeHead(request.url === '/mcp' ? 200 : 404).end(),
  );
  const url = `${open.origin}/mcp`;
  const mcpServers = {
    local: fixture(),
    keyed: { url, headers: { Authorization: 'Bearer k' } },
    open: { url },
  };
  const folder = setupFolder({ config: { port: 0, mcpServers } });
  const reasons = {
    typo: 'there is no server "typo"',
    local: 'only a remote server',
    keyed: 'has an Authorization header',
    open: 'does not ask for a sign-in',
  };
  for (const [name, reason] of Object.entries(reasons)) {
    const result = await folder.run('servers', 'auth', name);
    expect(result).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining(reason) });
  }
});
