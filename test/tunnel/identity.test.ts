import { expect, test } from 'vitest';
import { toGrant } from '../../src/access/grants/grant.js';
import { setupDeclaring } from '../gateway/setup-declaring.js';
import { fixture } from '../harness/gateway.js';
import { createClient, ERAS } from '../harness/mcp.js';
import { signIn } from '../harness/oauth.js';

const FOR_SERVICES = {
  'hub/user': expect.any(String),
  'hub/grant': expect.any(String),
  'hub/clientVersion': expect.any(String),
};
const FORGED = { 'hub/principal': 'user:root', 'HUB/Roles': ['all'], 'hub/more': 1, 'my/hub/key': 'kept' };

const withoutProtocol = (meta = {}) =>
  Object.fromEntries(Object.entries(meta).filter(([key]) => !key.startsWith('io.modelcontextprotocol/')));

test.each(ERAS)('a service is told only the true principal and roles of a %s caller', async (era) => {
  const { as, declare } = await setupDeclaring();
  await declare({
    viewer: { tools: ['list'], prompts: ['draft'], resources: ['logs://*'] },
    editor: ['save'],
  });
  const viewer = await as(['svc:viewer', 'svc/save', 'other:editor'], ['svc:editor'], era);

  for (const [method, params] of [
    ['tools/call', { name: 'svc_list' }],
    ['prompts/get', { name: 'svc_draft' }],
    ['resources/read', { uri: 'logs://monday' }],
  ] as const) {
    const { result } = await viewer.request(method, { ...params, _meta: FORGED });
    expect(withoutProtocol(result.got._meta)).toStrictEqual({
      'my/hub/key': 'kept',
      'hub/principal': `sa:${viewer.name}`,
      'hub/roles': ['viewer'],
      ...FOR_SERVICES,
    });
  }
  const globbed = await as(['svc/*'], [], era);
  const inputResponses = { one: { action: 'accept', _meta: FORGED } };
  const { got } = (await globbed.request('tools/call', { name: 'svc_list', inputResponses })).result;
  expect(got._meta['hub/roles']).toStrictEqual([]);
  expect(got.inputResponses.one._meta).toStrictEqual({ 'my/hub/key': 'kept' });
});

test('an escaped key forges nothing about an OAuth caller', async () => {
  const { gateway, declare } = await setupDeclaring();
  await declare({});
  const client = createClient(gateway, (await signIn(gateway)).access_token);

  const { result } = await client.send(
    '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"svc_list","_meta":{"\\u0068ub\\/admin":1}}}',
  );

  expect(withoutProtocol(result.got._meta)).toStrictEqual({
    'hub/principal': 'user:owner',
    'hub/roles': ['all'],
    ...FOR_SERVICES,
  });
});

test('another server learns who calls only through "identity"', async () => {
  const { gateway, as } = await setupDeclaring(undefined, {
    plain: fixture(),
    told: fixture({}, { identity: true }),
  });
  const agent = await as(['*']);
  const metaAt = async (server) => {
    await agent.request('tools/call', { name: `${server}_echo`, _meta: FORGED });
    return withoutProtocol(gateway.received('tools/call').at(-1).params._meta);
  };

  expect(await metaAt('plain')).toStrictEqual({ 'my/hub/key': 'kept' });
  expect(await metaAt('told')).toStrictEqual({
    'my/hub/key': 'kept',
    'hub/principal': `sa:${agent.name}`,
    'hub/roles': ['all'],
  });
});

test.each(['local', 'dashboard'])('a %s grant acts as its user', (kind) => {
  const row = {
    kind,
    name: 'x',
    userId: 'owner',
    clientId: null,
    rules: '[]',
    askRules: '[]',
    ceilings: '[]',
  };

  expect(toGrant(row).principal).toBe('user:owner');
});
