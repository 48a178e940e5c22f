import { expect, test } from 'vitest';
import { createTunnel } from '../../src/features/tunnel/admin.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { asOwner } from '../harness/admin.js';
import { setupInProcessGateway } from '../harness/gateway.js';
import { postForm } from '../harness/http.js';
import { readTrail, signInOwner } from '../harness/owner.js';
import { dial } from '../tunnel/credentials-setup.js';
import { MARKUP } from './oversight-setup.js';

const PATH = '/dashboard/tunnels';
const tokenIn = ({ text }) => /gth_tunnel_[\w-]+/.exec(text)?.[0];

test("only the owner's own valid forms change a tunnel", async () => {
  const gateway = await setupInProcessGateway();
  const owner = await signInOwner(gateway);
  const token = tokenIn(await owner.post(PATH, { name: 'laptop' }));
  const { origin, cookie } = owner;
  for (const path of [PATH, `${PATH}/laptop/rotate`, `${PATH}/laptop/revoke`]) {
    const fields = { name: 'other', now: 'on' };
    await postForm(gateway, path, fields, { origin });
    await postForm(gateway, path, fields, { origin, cookie });
    await postForm(
      gateway,
      path,
      { ...fields, ownerKey: owner.key },
      { origin: 'http://localhost:1', cookie },
    );
  }
  expect(readTrail(gateway).filter(({ outcome }) => outcome.startsWith('tunnel'))).toMatchObject([
    { outcome: 'tunnel created', detail: 'via dashboard' },
  ]);
  expect((await dial(gateway, token)).status).toBe(101);

  for (const [name, reason] of [
    [MARKUP, 'lower-case letters'],
    ['fx', 'not a tunnel'],
    ['laptop', 'already a tunnel'],
  ]) {
    const { status, text } = await owner.post(PATH, { name });
    expect([status, text.includes(reason), text.includes('<marquee')], name).toStrictEqual([
      400,
      true,
      false,
    ]);
  }
  expect((await owner.get(`${PATH}/gone`)).status).toBe(404);
  for (const verb of ['rotate', 'revoke'])
    expect((await owner.follow(await owner.post(`${PATH}/fx/${verb}`))).text).toContain('there is no tunnel');
  expect((await owner.post('/dashboard/servers/restart', { server: 'laptop' })).status).toBe(409);
});

test('many tunnels are paged and searched', async () => {
  const gateway = await setupInProcessGateway({ config: { mcpServers: {} } });
  const owner = await signInOwner(gateway);
  const store = await openStore(gateway.dataDir, systemClock);
  for (let n = 100; n < 221; n++) await createTunnel(asOwner(store, { now: n }), `t${n}`, [], new Map());
  await store.close();
  const namesAt = async (path) => (await owner.get(path)).text.match(/(?<=">)t\d+(?=<\/a>)/g) ?? [];

  expect(await namesAt(PATH)).toHaveLength(50);
  expect((await namesAt(`${PATH}?page=2`))[0]).toBe('t150');
  expect((await namesAt(`${PATH}?page=99`)).at(-1)).toBe('t220');
  expect((await namesAt(`${PATH}?page=-x`))[0]).toBe('t100');
  expect(await namesAt(`${PATH}?find=T22`)).toStrictEqual(['t220']);
  expect((await owner.get(`${PATH}?find=t1`)).text).toContain('?find=t1&amp;page=2');
  expect((await owner.get(`${PATH}?find=zz`)).text).toContain('No tunnel has that in its name');
  await expect.poll(() => namesAt('/dashboard/servers?page=2')).toStrictEqual(['t220']);
});
