import { expect, onTestFinished, test } from 'vitest';
import { createHostRecords } from '../../../../src/app/servers/host-records.js';
import { systemClock } from '../../../../src/platform/clock.js';
import { fixture, setupInProcessGateway } from '../../../harness/gateway.js';
import { readTrail, signInOwner } from '../../../harness/owner.js';
import { openStore } from '../../../harness/store.js';

const API = { host: 'api.test', port: 443 };
const ENTRY = fixture({}, { sandbox: { network: ['listed.test'] } });

/** `hosts` has a store of its own, as another replica's proxies do. No sandbox is needed, since nothing is dialled. */
async function setup() {
  const mcpServers = { box: ENTRY, closed: fixture({ record: 'closed' }, { sandbox: true }) };
  const gateway = await setupInProcessGateway({ config: { mcpServers } });
  const store = await openStore(gateway.dataDir, systemClock, gateway.env.GATEHOUSE_DATABASE_URL);
  onTestFinished(() => store.close());
  const hosts = createHostRecords({ store, clock: systemClock }, () => {}, gateway.origin);
  const owner = await signInOwner(gateway);
  return {
    gateway,
    hosts,
    page: async (path: string) => (await owner.get(`/dashboard/${path}`)).text,
    refuse: (server, destination, privateAddress?) =>
      hosts.recordRefusal(server, { kind: 'refused', destination, privateAddress }),
    press: async (verb, server, destination) =>
      (await owner.follow(await owner.post(`/dashboard/hosts/${verb}`, { server, destination }))).text,
  };
}

test('an admin allows a refused host for that server alone, and can take it back', async () => {
  const { gateway, hosts, page, refuse, press } = await setup();
  const removed = [];
  hosts.onRemoved((host) => removed.push(host));
  await refuse('box', API);
  expect(await page('waiting')).toMatch(/id="waiting-count"[^>]*>1<.*Allow api\.test:443 for box/s);

  expect(await press('allow', 'box', 'api.test:443')).toContain('Remove api.test:443 for box');
  expect(await page('waiting')).not.toContain('api.test');
  expect(await hosts.isAllowed('box', API)).toBe(true);
  expect(await hosts.isAllowed('box', { ...API, port: 22 })).toBe(false);
  expect(await hosts.isAllowed('closed', API)).toBe(false);

  await press('remove', 'box', 'api.test:443');
  expect(await hosts.isAllowed('box', API)).toBe(false);
  await expect.poll(() => removed).toStrictEqual([{ server: 'box', destination: 'api.test:443' }]);
  expect(readTrail(gateway, 'sandbox').map(({ outcome }) => outcome)).toStrictEqual([
    'refused',
    'allowed',
    'removed',
  ]);
});

test('only the config allows a private address, a host that nobody asked for, or a server without a list', async () => {
  const { gateway, page, refuse, press } = await setup();
  await refuse('box', { host: 'nas.test', port: 81 }, '10.0.0.5');
  await refuse('closed', API);

  expect(await page('waiting')).not.toContain('hosts/allow');
  expect(await press('allow', 'box', 'nas.test:81')).toContain('It is on a private address');
  expect(await press('allow', 'closed', 'api.test:443')).toContain('no list of hosts');
  expect(await press('allow', 'box', 'api.test:443')).toContain('has no refused host');
  expect((await gateway.list('hosts')).map(({ state }) => state)).toStrictEqual(['refused', 'refused']);
});

test('a refused host stops waiting once it is dismissed, or listed and public', async () => {
  const { gateway, page, refuse, press } = await setup();
  await refuse('box', API);
  await refuse('box', { host: 'later.test', port: 443 });

  expect(await press('dismiss', 'box', 'api.test:443')).toContain('Allow api.test:443 for box');
  await refuse('box', API);
  expect(await page('waiting')).not.toContain('api.test');
  expect(await page('waiting')).toContain('later.test');
  gateway.writeConfig({ mcpServers: { box: { ...ENTRY, sandbox: { network: ['later.test'] } } } });
  await expect.poll(() => page('waiting')).not.toContain('later.test');
  await refuse('box', { host: 'later.test', port: 443 }, '10.0.0.5');
  expect(await page('waiting')).toContain('10.0.0.5:443');
});

test('allowed hosts follow a renamed server, and are dropped with a removed one', async () => {
  const { gateway, hosts, refuse } = await setup();
  await refuse('box', API);
  expect((await gateway.run('hosts', 'allow', 'box', 'api.test:443')).code).toBe(0);

  await gateway.run('servers', 'rename', 'box', 'crate');
  expect([await hosts.isAllowed('box', API), await hosts.isAllowed('crate', API)]).toStrictEqual([
    false,
    true,
  ]);

  await gateway.run('servers', 'remove', 'crate');
  expect(await hosts.isAllowed('crate', API)).toBe(false);
});
