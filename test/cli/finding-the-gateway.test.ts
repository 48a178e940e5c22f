// Commands that name no config and no data folder, run in different folders of one home.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createFolder, fixture, setupFolder, setupGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';

function setupHome() {
  const home = createFolder();
  const env = { HOME: home, GATEHOUSE_DATA_DIR: '', GATEHOUSE_DATABASE_URL: '' };
  return { env, userConfig: join(home, '.config/gatehouse/gatehouse.json') };
}

test("the first server makes the user's config, whose gateway is found from any folder", async () => {
  const { env, userConfig } = setupHome();
  const { command, args } = fixture();
  const elsewhere = setupFolder({ env });

  await elsewhere.run('servers', 'add', 'fx', '--', command, ...args);
  const gateway = await setupGateway({ config: null, env });
  const token = await elsewhere.run('tokens', 'create', 'agent', '--allow', '*');

  expect(existsSync(join(elsewhere.dir, 'gatehouse.json'))).toBe(false);
  const client = createClient(gateway, token.stdout.trim());
  expect(await client.callText('fx_echo', { text: 'hi' })).toContain('hi');

  // The gateway keeps to its config although its folder now has one too.
  gateway.writeConfig({ mcpServers: { planted: fixture() } });
  writeFileSync(
    userConfig,
    readFileSync(userConfig, 'utf8').replace(
      /"fx"/,
      `"added": ${JSON.stringify(fixture({ record: 'added' }))}, $&`,
    ),
  );
  await expect.poll(() => gateway.stdout).toContain('server "added" is ready');
});

test('a command makes no token or config for another store while the gateway runs elsewhere', async () => {
  const { env, userConfig } = setupHome();
  const gateway = await setupGateway({ env });
  await gateway.settled();
  const elsewhere = setupFolder({ env });
  const add = ['servers', 'add', 'fx', '--', 'true'];

  for (const command of [['tokens', 'create', 'agent', '--allow', '*'], add]) {
    const { code, stdout, stderr } = await elsewhere.run(...command);
    expect([code, stdout]).toStrictEqual([1, '']);
    expect(stderr).toContain(gateway.url);
    expect(stderr).toContain(`add --config ${gateway.dir}/gatehouse.json\n`);
  }
  expect(existsSync(userConfig)).toBe(false);

  const stray = setupFolder({ config: {}, env });
  const create = ['tokens', 'create', 'agent', '--allow', '*'];
  expect(await stray.run(...create)).toMatchObject({ code: 1, stdout: '' });
  expect((await stray.run(...create, '--config', 'gatehouse.json')).code).toBe(0);

  await gateway.stop('SIGKILL');
  expect((await elsewhere.run(...add)).code).toBe(0);
});

test('a moved config is told that its store is new, and is offered its old one', async () => {
  const { env, userConfig } = setupHome();
  const gateway = await setupGateway({ env });
  await gateway.settled();
  expect(gateway.stdout).not.toContain('if this config was at');
  const token = (await gateway.run('tokens', 'create', 'agent', '--allow', 'fx:all')).stdout.trim();
  await gateway.stop();
  mkdirSync(dirname(userConfig), { recursive: true });
  renameSync(join(gateway.dir, 'gatehouse.json'), userConfig);

  await gateway.start();

  expect(gateway.stdout).toContain('this store is new');
  expect(gateway.stdout).toContain(`if this config was at ${gateway.dir}/gatehouse.json`);
  const [offered] = /"dataDir": ".*?"/.exec(gateway.stdout) ?? [];
  await gateway.stop();
  writeFileSync(userConfig, readFileSync(userConfig, 'utf8').replace('{', `{${offered},`));
  await gateway.start();
  expect(gateway.stdout).not.toContain('this store is new');
  expect(await createClient(gateway, token).callText('fx_echo', { text: 'hi' })).toContain('hi');
});
