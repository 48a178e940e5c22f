// `gatehouse connect` as a process, against a gateway that the test plays.
import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { startScriptedHub, TOKEN } from '../client/scripted-hub.js';
import { startService } from '../client/start-service.js';
import { ACCEPT, FORM, fullFixture, textOf } from '../harness/full.js';
import { isAlive, MAIN } from '../harness/gateway.js';

const FULL = ['--', fullFixture().command, ...fullFixture().args];
const BOB = { 'hub/principal': 'sa:bob', 'io.modelcontextprotocol/logLevel': 'debug' };

async function setup(args = FULL, env = {}) {
  const hub = await startScriptedHub();
  const service = startService([MAIN, 'connect', '--url', hub.url, ...args], {
    GATEHOUSE_TOKEN: TOKEN,
    ...env,
  });
  return { hub, service };
}

function retryOf({ result: { requestState, inputRequests } }) {
  return { name: 'ask', requestState, inputResponses: { [Object.keys(inputRequests)[0]]: ACCEPT } };
}

test('it looks after its child from registration until it is stopped', async () => {
  const { hub, service } = await setup(['--role', 'viewer=echo,p{1,2}id', '--role', 'viewer=raw', ...FULL]);
  const line = await hub.line();
  expect(line.registration.params.roles).toEqual({ viewer: ['echo', 'p{1,2}id', 'raw'] });
  expect(textOf(await line.call('crash'))).toMatch(/^unavailable:.*may or may not have run/);
  const pid = Number(textOf(await line.call('pid')));
  expect(isAlive(pid)).toBe(true);

  expect(await service.stop()).toBe(0);
  expect([await line.closed, isAlive(pid)]).toEqual([1000, false]);
  await expect
    .poll(() => service.stdout)
    .toMatch(/is ready, with \d+ tools\n.*connecting to ws:.*\n.*online.*\n.*stopped\n$/);
  await expect.poll(() => service.stderr).toContain('stopped: it exited with code 1');
  // The sandbox makes the user's config and data folders, in order to hide them.
  expect(readdirSync(service.dir).filter((name) => name !== '.config' && name !== '.local')).toEqual([
    'full.jsonl',
  ]);
});

test("one caller's question, log line or parked call never reaches another", async () => {
  const line = await (await setup()).hub.line();
  const retry = retryOf(await line.call('ask', { question: FORM }));
  expect(textOf(await line.request('tools/call', retry, BOB))).toMatch(/^expired:/);
  expect(textOf(await line.call('ask', { question: FORM }, BOB))).toContain('Not asked');
  await line.call('log', { data: 'whose?' }, BOB);
  expect(line.all('notifications/message')).toEqual([]);
  expect(JSON.parse(textOf(await line.request('tools/call', retry)))).toEqual([ACCEPT]);
  expect(textOf(await line.request('tools/call', retry))).toMatch(/^expired:/);
});

test('with isolation, each caller has a child of its own', async () => {
  const line = await (await setup(['--isolation', 'grant', ...FULL])).hub.line();
  const retries = [];
  for (const meta of [{}, BOB])
    retries.push([retryOf(await line.call('ask', { question: FORM }, meta)), meta]);
  for (const [retry, meta] of retries)
    expect(JSON.parse(textOf(await line.request('tools/call', retry, meta)))).toEqual([ACCEPT]);
});

test('calls do not outlive their dropped connection', async () => {
  const { hub, service } = await setup();
  const line = await hub.line();
  await line.call('ask', { question: FORM });
  line.start('tools/call', { name: 'hold', arguments: { key: 'old' } }, { progressToken: 1 });
  await line.heard('notifications/progress');
  line.socket.terminate();
  const next = await hub.line(1);
  await next.call('release', { key: 'old' });
  expect(next.messages.map(textOf)).toEqual(['released']);
  expect(service.received('notifications/cancelled', 'full')).toHaveLength(2);

  next.socket.close(4000);
  expect(await service.exited).toBe(0);
  await expect
    .poll(() => service.stdout)
    .toMatch(/offline: the connection was lost.*\n.*online.*\n.*replaced/);
});

test('the child gets only the variables that are named', async () => {
  const script = 'console.error(Object.keys(process.env).sort().join())';
  const env = { API_KEY: 'key', OTHER: 'other' };
  const { hub, service } = await setup(['--pass-env', 'API_KEY', '--', process.execPath, '-e', script], env);
  expect(await service.exited).toBe(1);
  await expect.poll(() => service.stderr).toMatch(/says: API_KEY,HOME,PATH(,__CF\w+)?\n/);
  await expect
    .poll(() => service.stderr)
    .toMatch(/did not start: it exited with code 0.*\n.*nothing was published/);
  expect(hub.upgrades).toEqual([]);
});

test.each([
  [[process.execPath, '-e', 'process.stdin.resume()'], /within 300 ms.*raise GATEHOUSE_STARTUP_TIMEOUT_MS/],
  [['no-such-server --stdio'], /was not found. Write its arguments outside the quotes/],
])('a failed start %# advises only settings that connect has', async (command, advice) => {
  const { service } = await setup(['--', ...command], { GATEHOUSE_STARTUP_TIMEOUT_MS: '300' });
  expect([await service.exited, service.stderr]).toEqual([1, expect.stringMatching(advice)]);
});

test.each([
  [FULL, { GATEHOUSE_STARTUP_TIMEOUT_MS: '5m' }, 'whole milliseconds'],
  [[], {}, 'after "--"'],
  [FULL, { GATEHOUSE_TOKEN: '' }, 'the token is missing'],
  [FULL, { GATEHOUSE_PASS_ENV: 'GATEHOUSE_TOKEN' }, 'must not see'],
  [FULL, { GATEHOUSE_PASS_ENV: 'UNSET' }, 'is not set'],
  [['--role', 'viewer', ...FULL], {}, 'NAME=PATTERN'],
])('bad usage %# exits 2 with the fix', async (args, env, message) => {
  const { service } = await setup(args, env);
  expect([await service.exited, service.stderr]).toEqual([2, expect.stringContaining(message)]);
});
