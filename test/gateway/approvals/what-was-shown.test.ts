import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import * as asks from '../../../src/cli/commands/asks.js';
import { ACCEPT, askTool, FORM, setupFullInProcess, textOf } from '../../harness/full.js';
import { createClient, ERAS } from '../../harness/mcp.js';
import { signInOwner } from '../../harness/owner.js';
import { setupAccounts } from '../../upstreams/http/accounts/setup-accounts.js';
import { program, runCommand, setupServers } from '../identities/setup-servers.js';

const idIn = (held) => /\/asks\/(\w+)/.exec(held)[1];
const approve = (gateway, held, hour = false) =>
  runCommand(gateway, asks.approve, { hour, anyArguments: hour }, idIn(held));
const db = (record, entry = {}) => ({ db: program(record, { ask: ['write'], ...entry }) });

test('a change of target voids every approval for good', async () => {
  const gateway = await setupServers(db('staging'));
  const once = await gateway.addClient({ allow: ['*'] });
  const hourly = await gateway.addClient({ allow: ['*'] });
  await approve(gateway, await once.callText('db_write'));
  await approve(gateway, await hourly.callText('db_write'), true);
  const waiting = await once.callText('db_write', { other: true });

  await gateway.save(db('production'));

  await expect(approve(gateway, waiting, true)).rejects.toThrow('its server has changed');
  for (const client of [once, hourly]) expect(await client.attempt('db_write')).toBe('approval_required');
  expect(gateway.received('tools/call', 'production')).toStrictEqual([]);
  await gateway.save(db('staging'));
  for (const client of [once, hourly]) expect(await client.attempt('db_write')).toBe('approval_required');
});

test('an approval lasts for as long as its server has the same target', async () => {
  const gateway = await setupServers(db('db', { env: { TARGET: '${STAGE:-staging}' } }));
  const client = await gateway.addClient({ allow: ['*'] });
  await approve(gateway, await client.callText('db_write'), true);

  await gateway.restart(() =>
    gateway.writeConfig({ mcpServers: db('db', { env: { TARGET: '${STAGE:-staging}' }, hide: ['echo'] }) }),
  );
  expect(await client.attempt('db_write', { again: 1 })).toBe('ran');

  await gateway.restart(() => Object.assign(gateway.env, { STAGE: 'production' }));
  expect(await client.attempt('db_write')).toBe('approval_required');
});

test('the later rounds of an approved call do not follow its server to another target', async () => {
  const full = await setupFullInProcess('stdio modern', { entry: { ask: ['ask'] } });
  const { gateway } = full;
  const client = await full.connect('modern', { elicitation: {} });
  await approve(gateway, textOf(await client.request('tools/call', askTool(FORM))));
  const { result } = await client.request('tools/call', askTool(FORM));
  const config = JSON.parse(readFileSync(`${gateway.dir}/gatehouse.json`, 'utf8'));
  config.mcpServers.full.env = { STAGE: 'production' };
  gateway.writeConfig(config);
  await expect.poll(() => gateway.stdout).toContain('was restarted');

  const retry = { ...askTool(FORM), requestState: result.requestState, inputResponses: { q: ACCEPT } };
  expect(textOf(await client.request('tools/call', retry))).toMatch(/^expired: .*server has changed/);
  expect(full.received('tools/call')).toHaveLength(1);
});

test("linking another account voids only that user's allowances", async () => {
  const { gateway, addUser } = await setupAccounts({ entry: { ask: ['whoami'] } });
  const [ada, bob] = [await addUser('ada'), await addUser('bob')];
  for (const [name, { browser, client }] of Object.entries({ ada, bob })) {
    await browser.link(name);
    await approve(gateway, await client.callText('notes_whoami'), true);
    expect(await client.callText('notes_whoami')).toBe(name);
  }

  await ada.browser.link('ada-at-work');

  await expect.poll(() => ada.client.callText('notes_whoami')).toMatch(/^approval_required:/);
  expect(await bob.client.callText('notes_whoami')).toBe('bob');
});

test.each(ERAS)('a %s retry with a new call id sends only what was shown', async (era) => {
  const gateway = await setupServers(db('db'));
  const client = createClient(gateway, await gateway.createToken(), { era });
  const call = { name: 'db_write', arguments: { row: 1 } };
  const first = { ...call, dryRun: true, _meta: { callId: 'call-1', progressToken: 1 } };
  const held = textOf(await client.request('tools/call', first));

  const page = await (await signInOwner(gateway)).get(`/asks/${idIn(held)}`);
  for (const shown of [page.text, await runCommand(gateway, asks.list)]) {
    expect(shown).toContain('dryRun');
    expect(shown).toContain('call-1');
  }
  await approve(gateway, held);
  const retry = { ...call, force: true, _meta: { callId: 'call-2', progressToken: 2, tenant: 'other' } };
  expect(textOf(await client.request('tools/call', retry))).toBe('written');

  const [{ params }] = gateway.received('tools/call', 'db');
  expect(params).toStrictEqual({
    name: 'write',
    arguments: { row: 1 },
    dryRun: true,
    _meta: { callId: 'call-1', progressToken: expect.anything() },
  });
});

test('a later round of an approved call adds nothing but its answers', async () => {
  const full = await setupFullInProcess('stdio modern', { entry: { ask: ['ask'] } });
  const client = await full.connect('modern', { elicitation: {} });
  await approve(full.gateway, textOf(await client.request('tools/call', askTool(FORM))));
  const { result } = await client.request('tools/call', askTool(FORM));

  const answers = { requestState: result.requestState, inputResponses: { q: ACCEPT } };
  const retry = { ...askTool(FORM), ...answers, force: true, _meta: { tenant: 'other' } };
  expect(textOf(await client.request('tools/call', retry))).toContain('Ada');
  expect(JSON.stringify(full.received('tools/call'))).not.toMatch(/force|tenant/);
});

test('a call with more beside its arguments than can be shown is not held', async () => {
  const gateway = await setupServers(db('db'));
  const client = await gateway.addClient({ allow: ['*'] });
  const answer = await client.request('tools/call', { name: 'db_write', _meta: { a: 'x'.repeat(70_000) } });
  expect(textOf(answer)).toMatch(/^too_large: .*_meta/);
});
