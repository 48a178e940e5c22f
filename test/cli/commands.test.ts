import { expect, test } from 'vitest';
import { fixture, setupClockedGateway, setupFolder, setupGateway } from '../harness/gateway.js';
import { createClient, statusOf } from '../harness/mcp.js';
import { buildAuthorization, CALLBACK, register, signIn, startSignIn } from '../harness/oauth.js';

const config = { mcpServers: { fx: fixture() } };

test('the command line answers --help with help and bad usage with exit code 2', async () => {
  const { run } = setupFolder({ config });
  for (const [command, expected] of [
    ['', /serve[\s\S]*status[\s\S]*check[\s\S]*tokens[\s\S]*clients[\s\S]*grants/],
    ['serve', /--public-url[\s\S]*--data-dir/],
    ['tokens create', /SERVER:ROLE[\s\S]*Example/],
    ['clients add', /--redirect-uri/],
  ]) {
    expect(await run(...command.split(' ').filter(Boolean), '--help')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(expected),
    });
  }
  for (const args of [
    ['serv'],
    ['tokens', 'create', 'x'],
    ['grants', 'revoke'],
    ['status', '--nope'],
    ['serve', 'npx'],
  ]) {
    expect((await run(...args)).code, args.join(' ')).toBe(2);
  }
});

test.each([
  ['serve npx -y notes', 'goes after "--"'],
  ['servers add notes npx -y notes', 'NAME -- COMMAND'],
  ['login alice', '"gatehouse login [--user <name>] [--json]"'],
  ['users delete alice', '"gatehouse users" has: add, list, remove'],
  ['tokens create --allow fx:read ci', 'name first'],
])('the slip "%s" is answered with the right form', async (line, hint) => {
  const { run } = setupFolder({ config });
  expect(await run(...line.split(' '))).toMatchObject({ code: 2, stderr: expect.stringContaining(hint) });
});

test('a token made before the first start works until it is revoked for good', async () => {
  const gateway = await setupGateway();
  await gateway.stop();
  const elsewhere = ['--data-dir', 'fresh'];
  const created = await gateway.run('tokens', 'create', 'ci', '--allow', 'fx:read', 'fx/wri*', ...elsewhere);
  expect(created.stdout).toMatch(/^gth_[\w-]{40,}\n$/);
  expect(created.stderr).toContain('no "gatehouse serve" has ever used');
  await gateway.start(elsewhere);
  gateway.env.GATEHOUSE_DATA_DIR = 'fresh';
  const token = created.stdout.trim();

  expect(await createClient(gateway, token).listNames()).toStrictEqual(['fx_echo', 'fx_write']);
  expect(await gateway.list('tokens')).toMatchObject([
    { id: expect.any(String), name: 'ci', rules: ['fx:read', 'fx/wri*'] },
  ]);
  expect((await gateway.run('tokens', 'revoke', 'ci')).code).toBe(0);
  expect(await statusOf(gateway, token)).toBe(401);
  expect(await gateway.list('tokens')).toStrictEqual([]);
  expect(await gateway.run('tokens', 'create', 'ci', '--allow', '*')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('never reused'),
  });
  expect((await gateway.run('tokens', 'revoke', 'ci')).code).toBe(1);
});

test('a misspelt rule, name or lifetime is refused with what would do', async () => {
  const folder = setupFolder({ config });
  for (const [args, message] of [
    [['ci', '--allow', 'fx'], /not a rule.*SERVER:ROLE, such as fx:read/],
    [['ci', '--allow', 'fz:read'], /no known server. There are: fx/],
    [['ci', '--allow', 'fx:read,fx/write'], /argument of its own.*no known role.*all, read/s],
    [['ci', '--allow', '*', '--expires', 'soon'], /such as 30d/],
    [['c i', '--allow', '*'], /letters, digits/],
  ]) {
    expect(await folder.run('tokens', 'create', ...args)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(message),
    });
  }
  expect(await folder.list('tokens')).toStrictEqual([]);
});

test('racing commands cannot pass the limit on agent tokens', async () => {
  const { run } = setupFolder({ config: { ...config, limits: { agentTokensPerUser: 2 } } });
  const results = await Promise.all(
    ['a', 'b', 'c', 'd'].map((name) => run('tokens', 'create', name, '--allow', '*')),
  );
  const refused = results.filter(({ code }) => code !== 0);
  expect(refused.map(({ stderr }) => stderr)).toStrictEqual(
    Array(2).fill(expect.stringMatching(/agentTokensPerUser.*Revoke one/)),
  );
});

test('an agent token stops working when it expires', async () => {
  const gateway = await setupClockedGateway();
  const token = (
    await gateway.run('tokens', 'create', 'brief', '--allow', '*', '--expires', '2h')
  ).stdout.trim();
  gateway.clock.advance(119 * 60_000);
  expect(await statusOf(gateway, token)).toBe(200);
  gateway.clock.advance(2 * 60_000);
  expect(await statusOf(gateway, token)).toBe(401);
});

test('a client added by hand has access until it is removed', async () => {
  const gateway = await setupGateway();
  for (const flags of [[], ['--secret']]) {
    const added = await gateway.run('clients', 'add', 'Mine', '--redirect-uri', CALLBACK, ...flags);
    const [client_id, client_secret] = added.stdout.trim().split('\n');
    const { access_token } = await signIn(gateway, {
      client: { client_id, client_secret, redirect_uris: [CALLBACK] },
    });
    expect(await statusOf(gateway, access_token)).toBe(200);
    expect(await gateway.list('clients')).toMatchObject([
      { id: client_id, name: 'Mine', addedByHand: true, grants: 1 },
    ]);
    expect(await gateway.list('grants')).toMatchObject([
      { clientId: client_id, rules: ['*'], returnsTo: 'an app on this device' },
    ]);

    expect((await gateway.run('clients', 'remove', client_id)).stdout).toContain('revoked 1 grant');
    expect(await statusOf(gateway, access_token)).toBe(401);
  }
  expect((await gateway.run('clients', 'add', 'Bad', '--redirect-uri', 'http://example.com/cb')).code).toBe(
    2,
  );
  expect((await gateway.run('clients', 'remove', 'nobody')).code).toBe(1);
  expect((await gateway.run('grants', 'revoke', 'nothing')).code).toBe(1);
});

test('status reports the present state of the gateway and its servers', async () => {
  const gateway = await setupGateway({
    config: { mcpServers: { fx: fixture({ tools: ['echo'] }), gone: { command: 'no-such-command' } } },
  });
  await gateway.settled();
  const { code } = await startSignIn(gateway, buildAuthorization(await register(gateway)).url);

  const { stdout } = await gateway.run('status');
  expect(stdout).toContain(`is serving ${gateway.url}`);
  expect(stdout).toMatch(/^fx +ready +1$/m);
  expect(stdout).toMatch(/^gone +offline +0 +the command "no-such-command" was not found/m);
  expect(stdout).toContain(`approval code ${code} for "Test client"`);

  await gateway.stop('SIGKILL');
  expect(JSON.parse((await gateway.run('status', '--json')).stdout)).toMatchObject({
    running: false,
    servers: [{ state: 'stopped' }, {}],
  });
});
