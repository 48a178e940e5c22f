import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { DAY, setupAuth } from '../auth/setup-auth.js';
import { statusOf } from '../harness/mcp.js';
import { readTrail, signInOwner } from '../harness/owner.js';

test('a form saves only once its mistakes, which it names, are mended', async () => {
  const gateway = await setupAuth({ limits: { agentTokensPerUser: 1 } });
  await expect.poll(() => gateway.stdout).toMatch(/servers? ready/);
  const owner = await signInOwner(gateway);
  const create = (fields) =>
    owner.post('/dashboard/agents/new', { name: 'ci', lifetime: '7', ask: 'fx/write', ...fields });
  for (const [fields, advice] of [
    [{ name: 'a.b' }, 'letters, digits'],
    [{ lifetime: '-1' }, 'when it expires'],
    [{ further: 'echo' }, 'is not a rule'],
    [{ further: 'xf:all' }, 'no known server'],
    [{ ask: 'fx/write\nfx:raed' }, 'no known role'],
    [{ 'server:gone': 'gone:all' }, 'servers have changed'],
    [{ callsPerMinute: '0' }, 'whole number'],
    [{ callsPerMinute: '1.5' }, 'whole number'],
    [{ callsPerMinute: '1000000000' }, 'whole number'],
  ] as const) {
    const { status, text } = await create(fields);
    expect([status, /role="alert"[^>]*>([^<]+)/.exec(text)[1]]).toEqual([
      400,
      expect.stringContaining(advice),
    ]);
    expect(text).toMatch(/<textarea name="ask"[^>]*>fx\/write/);
  }
  expect(readTrail(gateway, 'grant')).toEqual([]);

  const created = await create({ further: 'fx/ec*', ask: 'fx/fx_wirte', callsPerMinute: '999999999' });
  expect(created.text).toContain('matches no tool now');
  expect((await create({ name: 'second' })).text).toContain('Revoke one');
  const [{ grantId, detail }] = readTrail(gateway, 'grant');
  expect(detail).toBe('allow fx/ec*; ask fx/fx_wirte; 999999999 calls a minute');

  const [token] = /gth_agent_[\w-]+/.exec(created.text);
  gateway.clock.advance(6 * DAY);
  const later = await signInOwner(gateway);
  expect(await statusOf(gateway, token)).toBe(200);
  gateway.clock.advance(2 * DAY);
  expect(await statusOf(gateway, token)).toBe(401);
  expect((await later.post(`/dashboard/clients/${grantId}`, { access: '*' })).status).toBe(404);

  const key = generateKeyPairSync('ec', { namedCurve: 'P-256' }).publicKey.export({
    type: 'spki',
    format: 'der',
  });
  const addKey = (publicKey) =>
    later.post('/dashboard/account/devices', { name: 'laptop', credentialId: 'c1', publicKey });
  expect((await addKey('nonsense')).text).toMatch(/No key was added: the public key.*value="laptop"/s);
  const listed = await later.follow(await addKey(key.toString('base64url')));
  const removed = await later.post(/\/dashboard\/account\/devices\/\w+\/remove/.exec(listed.text)[0]);
  expect((await later.follow(removed)).text).toMatch(/was removed.*No device keys yet/s);
});
