import { expect, test } from 'vitest';
import { POSTGRES_URL } from '../../harness/postgres.js';
import { awaitTool, setupReplicas } from '../../replicas/call-setup.js';
import { connectService } from '../../tunnel/raw-service.js';
import { failure, setupAtc } from '../../upstreams/atc/setup-atc.js';
import { setupServers } from '../identities/setup-servers.js';
import { setupDeclaring } from '../setup-declaring.js';
import { idIn } from './setup-policy.js';

const inDrafts = (tool: string, argument: string, otherwise: string) => [
  { tool, when: { [argument]: { under: '/srv/drafts' } }, then: 'allow' },
  { tool, then: otherwise },
];

test('a policy applies to a tunnelled service', async () => {
  const { as, declare } = await setupDeclaring({ policy: inDrafts('save', 'path', 'deny') });
  await declare({});
  const client = await as(['*']);
  const save = async (path) =>
    (await client.request('tools/call', { name: 'svc_save', arguments: { path } })).result;

  expect(await save('/srv/drafts/a')).toHaveProperty('got');
  expect(await save('/srv/drafts/../a')).toMatchObject(failure('denied:'));
});

test('a policy applies to the atc daemon', async () => {
  const { call } = await setupAtc({ server: { policy: inDrafts('session_spawn', 'cwd', 'deny') } });

  expect((await call('session_spawn', { cwd: '/srv/drafts' })).isError).toBeFalsy();
  expect(await call('session_spawn', { cwd: '/srv' })).toMatchObject(failure('denied:'));
});

test('a policy applies to the webhook inbox', async () => {
  const policy = [{ tool: 'create_webhook_url', when: { port: { max: 1023 } }, then: 'deny' }];
  const client = await (await setupServers({}, { webhooks: { policy } })).addClient({
    allow: ['webhooks:all'],
  });

  expect(await client.attempt('create_webhook_url', { port: 3000 })).toBe('ran');
  expect(await client.attempt('create_webhook_url', { port: 80 })).toBe('denied');
});

test.skipIf(!POSTGRES_URL)('a policy and an allowance apply on every replica', async () => {
  const notes = { type: 'tunnel', policy: inDrafts('echo', 'path', 'ask') };
  const { replicas, createTunnel } = await setupReplicas(2, { mcpServers: { notes } });
  await connectService(replicas[0], await createTunnel(), {});
  await awaitTool('notes_echo', ...replicas);
  const callBoth = (path) =>
    Promise.all(replicas.map(({ client }) => client.callText('notes_echo', { path })));
  const held = expect.stringMatching(/^approval_required:/);

  expect(await callBoth('/srv/drafts/a.md')).not.toContainEqual(held);
  const id = idIn(await replicas[1].client.callText('notes_echo', { path: '/srv/notes/a.md' }));
  await replicas[0].run('asks', 'approve', '--always', id);
  expect(await callBoth('/srv/notes/b.md')).not.toContainEqual(held);
  expect(await callBoth('/srv/other/b.md')).toStrictEqual([held, held]);
});
