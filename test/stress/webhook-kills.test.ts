import { randomInt } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { OWNER_ID } from '../../src/store/tables.js';
import { ROOT, setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { openInboxAt } from '../webhooks/setup.js';
import { startCommand, startProcess } from '../webhooks/start-process.js';
import { isFull, sized } from './size.js';

const seed = Number(process.env.FUZZ_SEED ?? sized(8414, randomInt(2 ** 31)));
const EVENTS = sized(48, 2000);
const KILLS_EACH = sized(1, 12);
/** Senders keep this near to the handler, so that kills meet the intake and the deliveries alike. */
const LEAD = sized(8, 40);
/** A request that was written just before its forwarder died is read a little after. */
const SLACK_MS = 1000;
/** The first URL retries until a 2xx and has three keys. The second has the default policy, and is one queue. */
const URLS = [{ policy: 'retry_until_2xx', orderBy: '$.key' }, {}] as const;
const SENDERS = [
  { url: 0, key: 'a' },
  { url: 0, key: 'b' },
  { url: 0, key: 'c' },
  { url: 1, key: 'whole' },
];

async function setup() {
  const gateway = await setupGateway({ config: { mcpServers: {}, webhooks: {} } });
  const log = join(gateway.dir, 'seen.jsonl');
  writeFileSync(log, '');
  let ports = ['0', '0'];
  async function startHandler() {
    const started = startProcess(gateway, [join(ROOT, 'test/stress/webhook-handler.js'), log, ...ports]);
    await expect.poll(() => started.output).toMatch(/^listening on .*\n/);
    ports = started.output.match(/\d+/g);
    return started;
  }
  let handler = await startHandler();
  const { inbox, list } = await openInboxAt(gateway);
  const urls = [];
  for (const [place, settings] of URLS.entries())
    urls.push((await inbox.createURL(OWNER_ID, Number(ports[place]), settings)).url.url);
  const token = await gateway.createToken(['webhooks:forward']);
  const startForwarder = () => startCommand(gateway, token, '--port', ...ports);
  let forwarder = startForwarder();

  const victims = {
    gateway: { kill: () => gateway.stop('SIGKILL'), revive: () => gateway.start() },
    forwarder: { kill: () => forwarder.stop(), revive: () => (forwarder = startForwarder()) },
    handler: { kill: () => handler.stop(), revive: async () => (handler = await startHandler()) },
  };
  const readLines = () => readFileSync(log, 'utf8').split('\n').slice(0, -1);
  return { gateway, urls, victims, readLines, list };
}

/** The repeats that no kill explains. A kill explains one for each URL, and the gateway's explains none. */
function findUnexplained(repeats, kills) {
  const spare = URLS.map(() => kills.filter(({ name }) => name !== 'gateway'));
  return repeats.filter(({ url, at, earlierAt }) => {
    const place = spare[url].findIndex((kill) => kill.at >= earlierAt - SLACK_MS && kill.at <= at);
    if (place !== -1) spare[url].splice(place, 1);
    return place === -1;
  });
}

test('every accepted event is delivered in order, whichever process is killed', async () => {
  const { gateway, urls, victims, readLines, list } = await setup();
  const startedAt = performance.now();
  const accepted: number[] = [];
  const kills = [];
  let sent = 0;
  let seenCount = 0;
  let isOver = false;
  const counter = setInterval(() => (seenCount = readLines().length), 10);
  onTestFinished(() => {
    isOver = true;
    clearInterval(counter);
  });
  async function until(isSo: () => boolean) {
    while (!isSo()) {
      if (isOver) throw new Error('the test is over');
      await setTimeout(5);
    }
  }

  // A request that failed may have been stored, so no number is sent twice.
  async function sendEvents({ url, key }) {
    for (let left = EVENTS / SENDERS.length; left > 0; ) {
      await until(() => !isOver && accepted.length - seenCount < LEAD);
      const number = ++sent;
      const body = JSON.stringify({ url, key, number });
      const reply = await send(gateway, urls[url], { method: 'POST', body }).catch(() => undefined);
      if (!reply || reply.json?.error === 'temporarily_unavailable') {
        await setTimeout(50);
        continue;
      }
      expect(reply.status, reply.text).toBe(200);
      accepted.push(number);
      left--;
    }
  }

  async function killAtRandom([name, { kill, revive }], place: number) {
    const moment = fc.record({
      after: fc.integer({ min: 1, max: EVENTS - 2 * LEAD }),
      downMs: fc.nat(300),
    });
    const plan = fc.sample(fc.noBias(moment), { seed: seed + place, numRuns: KILLS_EACH });
    for (const { after, downMs } of plan.sort((a, b) => a.after - b.after)) {
      const floor = Math.min(Math.max(after, seenCount + 1), EVENTS);
      await until(() => seenCount >= floor);
      kills.push({ name, at: Date.now() });
      await kill();
      await setTimeout(downMs);
      await revive();
    }
  }

  const replay = `replay with FUZZ_SEED=${seed}`;
  await Promise.all([...SENDERS.map(sendEvents), ...Object.entries(victims).map(killAtRandom)]);
  await expect.poll(() => list({ state: 'pending' }), { message: replay, timeout: 90_000 }).toEqual([]);

  const seen = readLines().map((line) => JSON.parse(line));
  const lastSeen = new Map<number, number>();
  const repeats = [];
  for (const { url, number, at } of seen) {
    if (lastSeen.has(number)) repeats.push({ url, number, at, earlierAt: lastSeen.get(number) });
    lastSeen.set(number, at);
  }
  const lost = accepted.filter((number) => !lastSeen.has(number));
  expect(lost, replay).toEqual([]);
  for (const { key } of SENDERS) {
    const numbers = seen.filter((event) => event.key === key).map(({ number }) => number);
    expect(numbers, replay).toEqual(numbers.toSorted((a, b) => a - b));
  }
  expect(findUnexplained(repeats, kills), replay).toEqual([]);
  expect(await list({ state: 'failed' }), replay).toEqual([]);
  if (isFull) {
    const seconds = ((performance.now() - startedAt) / 1000).toFixed(0);
    console.log(
      `${accepted.length} events accepted, ${kills.length} kills, ${lost.length} lost, ${repeats.length} repeats, ${seconds} s; ${replay}`,
    );
  }
});
