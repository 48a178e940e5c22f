import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fixture, setupFolder, setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { postForm, send } from '../harness/http.js';
import { statusOf } from '../harness/mcp.js';
import { cookiesOf, sessionHeaders, signInOwner } from '../harness/owner.js';
import { IS_ON_POSTGRES, POSTGRES_URL } from '../harness/postgres.js';
import { select } from '../harness/store.js';
import { setupCluster } from '../replicas/setup-cluster.js';

const HEADING = 'The saved config is not fully in force';
const PAGES = ['waiting', 'servers', 'tunnels', 'clients', 'agents', 'activity', 'account'];
const GOOD = { mcpServers: { fx: fixture() } };

const readProblems = async (gateway) =>
  JSON.parse((await gateway.run('status', '--json')).stdout).configProblems;

function save(gateway, config: object | string) {
  writeFileSync(
    join(gateway.dir, 'gatehouse.json'),
    typeof config === 'string' ? config : JSON.stringify(config),
  );
}

test.each([
  ['does not parse', '{ "mcpServers": {', /gatehouse\.json:1:\d+: an object is never closed/, 2],
  ['is cut after its comments', '// My servers\n', /gatehouse\.json is empty/, 0],
  ['has a faulty entry', { mcpServers: { fx: fixture({}, { ask: 'write' }) } }, /keeps running as it was/, 0],
  ['needs a restart', { ...GOOD, limits: { inputRounds: 2 } }, /restart the gateway .* limits/, 0],
])('a save that %s shows in status and on every page until it is mended', async (_, config, cause, code) => {
  const gateway = await setupInProcessGateway();
  const owner = await signInOwner(gateway);

  save(gateway, config);
  await expect.poll(() => gateway.stdout).toMatch(cause);

  const status = await gateway.run('status');
  expect(status.stdout).toContain(HEADING);
  expect(status.stdout).toMatch(cause);
  expect(status.code).toBe(code);
  for (const page of PAGES) {
    const { text } = await owner.get(`/dashboard/${page}`);
    expect(/id="config-problems".*?<\/section>/s.exec(text)?.[0], page).toMatch(cause);
  }

  save(gateway, GOOD);
  await expect.poll(async () => (await owner.get('/dashboard/servers')).text).not.toContain(HEADING);
  expect(await readProblems(gateway)).toStrictEqual([]);
});

test('a member learns of a rejected save without its details', async () => {
  const gateway = await setupInProcessGateway();
  await gateway.run('users', 'add', 'mia', '--level', 'member');
  const link = (await gateway.run('login', '--user', 'mia')).stdout.trim();
  const signedIn = await postForm(gateway, link.split('?')[0], { link }, { origin: gateway.origin });
  const headers = sessionHeaders(cookiesOf(signedIn), /data-owner-key="([^"]+)"/.exec(signedIn.text)?.[1]);

  save(gateway, '{');
  await expect.poll(() => gateway.stdout).toContain('was not applied');

  const { text } = await send(gateway, new URL('/dashboard/clients', gateway.origin), { headers });
  expect(text).toContain(HEADING);
  expect(text).not.toContain(gateway.dir);
});

test.skipIf(IS_ON_POSTGRES)('status finds the data folder that a broken file names', async () => {
  const gateway = await setupGateway({
    config: { dataDir: 'own', ...GOOD },
    env: { GATEHOUSE_DATA_DIR: '' },
  });

  save(gateway, readFileSync(join(gateway.dir, 'gatehouse.json'), 'utf8').slice(0, -1));

  await expect.poll(() => readProblems(gateway)).toStrictEqual([expect.stringContaining('was not applied')]);
});

test('a config that does not parse keeps nobody from finding a grant and revoking it', async () => {
  const gateway = await setupInProcessGateway();
  const token = await gateway.createToken();
  save(gateway, '{');

  const [{ id }] = await gateway.list('grants');
  const revoked = await gateway.run('grants', 'revoke', id);

  expect(revoked).toMatchObject({ code: 0, stderr: expect.stringContaining('is never closed') });
  await expect.poll(() => statusOf(gateway, token)).toBe(401);
  expect((await gateway.run('tokens', 'create', 'new', '--allow', '*')).code).toBe(2);
});

test('a command does not take the servers of a config that does not parse for removed', async () => {
  const gateway = await setupInProcessGateway();
  save(gateway, '{');

  await gateway.run('status');

  expect(select(gateway, 'select "name" from "serverIdentities" where "hasVanished" = 0')).toHaveLength(1);
});

test.skipIf(IS_ON_POSTGRES).each([
  ['is at fault itself', '{ "dataDir" "own" }'],
  ['appears twice', '{ "mcpServers": { "a": { "env": { "dataDir": "." } } } "dataDir": "own" }'],
])('no other store is used when "dataDir" %s', async (_, text) => {
  const folder = setupFolder({ config: GOOD, env: { GATEHOUSE_DATA_DIR: '' } });
  await folder.run('tokens', 'create', 'ci', '--allow', '*');
  save(folder, text);

  const revoked = await folder.run('tokens', 'revoke', 'ci');

  expect(revoked).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('--data-dir') });
});

test('a restart ends the problems of the run before it', async () => {
  const gateway = await setupGateway();
  save(gateway, { ...GOOD, limits: { inputRounds: 2 } });
  await expect.poll(() => readProblems(gateway)).toHaveLength(1);

  await gateway.stop('SIGKILL');
  await gateway.start();

  expect(await readProblems(gateway)).toStrictEqual([]);
});

test.skipIf(!POSTGRES_URL)("a running replica's rejected save shows on the others", async () => {
  const { replicas } = await setupCluster(GOOD, { size: 2 });
  const [sound, faulty] = replicas;

  save(faulty, '{');
  await expect.poll(() => readProblems(sound)).toStrictEqual([expect.stringContaining(faulty.dir)]);
  await faulty.stop();

  await expect.poll(() => readProblems(sound)).toStrictEqual([]);
});
