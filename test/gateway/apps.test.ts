import { describe, expect, test } from 'vitest';
import { connect, fullFixture } from '../harness/full.js';
import { fixture, setupClockedGateway, setupInProcessGateway } from '../harness/gateway.js';
import { readTrail } from '../harness/owner.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { setupReplicas } from '../replicas/call-setup.js';
import { manage } from '../users/setup-team.js';

const read = async (client, uri) =>
  (await client.request('resources/read', { uri })).result?.contents[0].text;

async function link(client, server, uri) {
  const result = JSON.stringify({ content: [{ type: 'resource_link', name: 'x', uri }] });
  return (await client.call(`${server}_raw`, { result })).result.content[0].uri;
}

async function setupServers(mcpServers, start = setupInProcessGateway) {
  const gateway = await start({ config: { mcpServers } });
  const as = async (...rules) => connect(gateway, await gateway.createToken(rules), 'modern');
  return { gateway, as };
}

test('a view calls its tools by their own names, within the grant and its ask rules', async () => {
  const tools = [{ name: 'save' }, { name: 'think', _meta: { ui: { visibility: ['model'] } } }];
  const { gateway, as } = await setupServers({
    a: fullFixture({ label: 'a', tools }, { ask: ['save'] }),
    fx: fixture(),
  });
  const client = await as('*');

  expect(await client.callText('echo')).toBe('a');
  expect(readTrail(gateway, 'call')).toMatchObject([{ server: 'a', name: 'echo', outcome: 'ok' }]);
  expect(await client.callText('save')).toMatch(/^approval_required:/);
  expect((await client.call('think')).error.message).toMatch(/^Unknown tool/);
  for (const rules of [['a/app'], ['a/echo'], ['fx:all']])
    expect((await (await as(...rules)).call('echo')).error.message).toMatch(/^Unknown tool: "echo"/);
});

test('an own name that two servers with views have goes to neither', async () => {
  const { gateway, as } = await setupServers({
    a: fullFixture({ label: 'a' }, { hide: ['pid'] }),
    b: fullFixture({ label: 'b' }),
  });
  const client = await as('*');

  expect((await client.call('echo')).error.message).toMatch(/^Ambiguous tool.*a_echo or b_echo/);
  expect((await client.call('pid')).error.message).toMatch(/^Unknown tool/);
  expect((await (await as('a/app', 'b:all')).call('echo')).error.message).toMatch(/^Unknown tool/);
  expect(gateway.received('tools/call', 'b')).toEqual([]);
  expect(await (await as('b:all')).callText('echo')).toBe('b');
});

test("a link to an unlisted resource is read for a week by a grant that may read its server's resources", async () => {
  const templates = [{ uriTemplate: 'vault://{id}', name: 'vault' }];
  const { gateway, as } = await setupServers(
    {
      a: fullFixture({ label: 'a' }),
      b: fullFixture({ label: 'b', templates }, { hide: ['secret://*', 'vault://{id}'] }),
    },
    setupClockedGateway,
  );
  const client = await as('*');
  expect(await read(client, 'report://1')).toBeUndefined();

  expect(await link(client, 'b', 'report://1')).toBe('report://1');
  expect(await read(client, 'report://1')).toBe('b');
  expect(await read(await as('b:read'), 'report://1')).toBe('b');
  for (const rule of ['b/raw', 'a:all']) expect(await read(await as(rule), 'report://1')).toBeUndefined();
  for (const uri of ['secret://1', 'vault://1'])
    expect(await read(client, await link(client, 'b', uri))).toBeUndefined();

  gateway.clock.step(8 * 86_400_000);
  expect(await read(client, 'report://1')).toBeUndefined();
});

test('a link that one user was given does not let another read its resource', async () => {
  const { gateway, as } = await setupServers({ a: fullFixture({ label: 'a' }) });
  const team = manage(gateway);
  await team.add('alice');
  await team.setGroupCeiling('everyone', 'a:all');
  const alice = await connect(gateway, await team.token('alice'), 'modern');

  expect(await read(alice, await link(await as('*'), 'a', 'report://1'))).toBeUndefined();
  expect(await read(alice, await link(alice, 'a', 'report://1'))).toBe('a');
});

describe.skipIf(!POSTGRES_URL)('among replicas', () => {
  test('a link to an unlisted resource is read through another replica', async () => {
    const { replicas } = await setupReplicas(2, { mcpServers: { full: fullFixture() } });

    expect(await read(replicas[1].client, await link(replicas[0].client, 'full', 'report://1'))).toBe('full');
  });
});
