import { expect, onTestFinished, test } from 'vitest';
import { findRealPID } from '../fixtures/process-id.js';
import { setupFull } from '../harness/full.js';
import { fixture, isAlive, setupClockedGateway, setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { createClient } from '../harness/mcp.js';
import { failInserts } from '../harness/store.js';
import { setupAtc } from './atc/setup-atc.js';

const readStatus = async (gateway) => JSON.parse((await gateway.run('status', '--json')).stdout);
const readyz = async (gateway) => {
  const { status, text } = await send(gateway, '/readyz');
  return `${status} ${text}`;
};
const ONE_OFFLINE = '200 ok\n1 of 1 server offline\n';

/** Moves the clock from check to check until `/readyz` says this. */
async function advanceUntil(gateway, expected) {
  const look = async () => {
    gateway.clock.advance(5000);
    return readyz(gateway);
  };
  await expect.poll(look, { interval: 20 }).toBe(expected);
}

async function expectOffline(gateway) {
  await advanceUntil(gateway, ONE_OFFLINE);
  await expect
    .poll(async () => (await readStatus(gateway)).servers)
    .toMatchObject([{ state: 'offline', cause: expect.stringContaining('has answered nothing') }]);
}

async function setupStoppedChild() {
  const gateway = await setupClockedGateway({ config: { mcpServers: { fx: fixture() } } });
  const client = createClient(gateway, await gateway.createToken());
  const { pid } = JSON.parse(await client.callText('fx_about'));
  const signal = (name) => process.kill(findRealPID(pid), name);
  onTestFinished(() => void (isAlive(pid) && signal('SIGCONT')));
  return { gateway, client, pid, signal };
}

test('a stopped child is offline until it continues', async () => {
  const { gateway, client, pid, signal } = await setupStoppedChild();
  signal('SIGSTOP');
  await expectOffline(gateway);
  expect(await client.callText('fx_write')).toMatch(/^unavailable:/);

  signal('SIGCONT');
  await expect.poll(() => readyz(gateway)).toBe('200 ok\n');
  expect(JSON.parse(await client.callText('fx_about')).pid).toBe(pid);
});

test('a child that stays silent for its whole time-out is replaced', async () => {
  const { gateway, client, pid, signal } = await setupStoppedChild();
  signal('SIGSTOP');
  await advanceUntil(gateway, ONE_OFFLINE);
  gateway.clock.advance(300_000);
  await expect.poll(() => gateway.stderr).toContain('is being restarted');
  await expect.poll(() => client.callText('fx_write')).toBe('written');
  expect(isAlive(pid)).toBe(false);
});

test('a child that is too busy to answer pings keeps its call', async () => {
  const { gateway, client, signal } = await setupStoppedChild();
  const call = await client.start('tools/call', {
    name: 'fx_hold',
    arguments: { key: 'k' },
    _meta: { progressToken: 1 },
  });
  signal('SIGSTOP');
  await advanceUntil(gateway, ONE_OFFLINE);
  const release = client.callText('fx_release', { key: 'k' });
  signal('SIGCONT');
  expect([await release, (await call.done).result.content[0].text]).toStrictEqual(['released', 'k']);
});

test.for(['http legacy', 'http modern', 'sse legacy'])(
  'a remote server that answers nothing is offline, until it answers: %s',
  async (transport) => {
    const { gateway, remote, connect } = await setupFull(transport, { start: setupClockedGateway });
    await (await connect('modern')).call('full_echo');
    remote.intercept = () => true;
    await expectOffline(gateway);
    remote.intercept = undefined;
    await advanceUntil(gateway, '200 ok\n');
  },
);

test('a server that only ignores pings stays ready', async () => {
  const { gateway, remote, connect } = await setupFull('http legacy', { start: setupClockedGateway });
  const client = await connect('modern');
  await client.call('full_echo');
  remote.intercept = ({ method }) => method === 'ping';
  const lists = remote.received('tools/list').length;
  for (let check = 0; check < 4; check++) gateway.clock.advance(5000);
  await expect.poll(() => remote.received('notifications/cancelled')).toHaveLength(1);
  gateway.clock.advance(5000);
  expect(remote.received('tools/list')).toHaveLength(lists + 1);
  expect(gateway.stderr).not.toContain('offline');
});

test('an atc daemon that answers nothing is offline, until it answers', async () => {
  const { gateway, daemon, listTools } = await setupAtc({}, setupClockedGateway);
  await listTools();
  const unanswered = [];
  for (let count = 0; count < 5; count++)
    daemon.intercept('daemon.ping', (exchange) => unanswered.push(exchange));
  await expectOffline(gateway);
  for (const { reply } of unanswered) reply({ ok: {} });
  await expect.poll(() => readyz(gateway)).toBe('200 ok\n');
});

test('a gateway is not ready while it cannot write its audit trail', async () => {
  const gateway = await setupClockedGateway();
  const client = createClient(gateway, await gateway.createToken());
  await client.call('fx_echo');
  const mend = await failInserts(gateway, 'auditEntries', 'disk full');
  await client.call('fx_echo');
  expect(await readyz(gateway)).toMatch(/^503/);
  if (!process.env.GATEHOUSE_TEST_STORE)
    expect((await readStatus(gateway)).problem).toContain('takes no calls');
  await mend();
  await expect.poll(() => readyz(gateway)).toBe('200 ok\n');
});

test.skipIf(process.env.GATEHOUSE_TEST_STORE)(
  'status says that a stopped gateway does not answer',
  async () => {
    const gateway = await setupGateway();
    await gateway.settled();
    expect((await readStatus(gateway)).problem).toBe(null);
    process.kill(gateway.pid, 'SIGSTOP');
    const { stdout } = await gateway.run('status').finally(() => process.kill(gateway.pid, 'SIGCONT'));
    expect(stdout).toMatch(/^Gatehouse \S+ is running, but does not answer/);
  },
);
