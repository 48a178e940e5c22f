// The webhook inbox: intake, a sync round trip beside a direct call, and reading a full inbox beside a small one.
import { setTimeout as sleep } from 'node:timers/promises';
import { connectClient } from '../load/client.js';
import { withConnection } from '../load/connection.js';
import { readText } from '../load/response-reader.js';
import { applyLoad, CONNECTIONS, compareUnderLoad, interleave, median } from '../load/rounds.js';
import { atMost, compareRow, formatFigure, formatNumber, generatorRow } from '../rows.js';
import { installGatehouse, MAIN, openDatabase } from '../targets/gatehouse.js';
import { startProcess, startProgram } from '../targets/start-process.js';

const CONFIG = { webhooks: { eventsPerDay: 1_000_000_000, storedBytes: 2 ** 36 } };
const FEW = 100;
const MANY = 100_000;
const WAKES_A_ROUND = 10;
/** Long enough for a wait to have begun. */
const WAIT_HEAD_START_MS = 20;

/** About 1 kB, and what the echo server answers with a 200. */
const BODY = JSON.stringify({
  jsonrpc: '2.0',
  id: 1,
  method: 'tools/call',
  params: { name: 'echo', arguments: { text: 'x'.repeat(900) } },
});

export async function measureWebhooks(bench) {
  return [...(await measureIntake(bench)), ...(await measureSync(bench)), ...(await measureReading(bench))];
}

async function measureIntake(bench) {
  const { target, sender } = await startInbox(bench, 'webhooks-intake');
  const [loaded] = await compareUnderLoad([{ label: 'intake', target, clients: [sender] }], bench.pace);
  const alone = await applyLoad(loaded, bench.pace.roundMs, 1);
  await target.stop();
  checkStored(target, sender.countSent());
  const [rate, cpu, p99] = ['rate', 'cpu', 'p99'].map((key) =>
    formatFigure(loaded, key).replace('calls', 'events'),
  );
  return [
    {
      measure: 'Webhook intake, 1 kB, on disk before the reply',
      figures: `${rate}, ${cpu} each, p99 ${p99}`,
    },
    {
      measure: 'Webhook intake, one sender',
      figures: `${formatNumber(alone.rate)} events/s, ${formatNumber(alone.p50)} ms each`,
    },
    generatorRow('Load generator, webhooks', [loaded]),
  ];
}

async function measureSync(bench) {
  const { scope, pace } = bench;
  const handler = await startProgram(scope, 'handler', 'echo-http-server.js', 1);
  const { target, token, sender } = await startInbox(bench, 'webhooks-sync', {
    port: handler.port,
    reply_mode: 'sync',
  });
  const forwarder = await startProcess(scope, {
    name: 'gatehouse forward',
    folder: scope.makeFolder(),
    port: target.port,
    args: [MAIN, 'forward', '--url', target.origin, '--port', handler.port],
    env: { GATEHOUSE_TOKEN: token },
  });
  await forwarder.read(/(\/hooks\/)/);
  // It prints a line for each delivery, which has to be read for as long as it runs.
  forwarder.read(/(?!)/).catch(() => {});

  const cases = [
    { label: 'Gatehouse', target, clients: [sender] },
    { label: 'direct', target: handler, clients: [createSender(handler, '/', 200)] },
  ];
  for (const entry of cases) await applyLoad(entry, pace.warmUpMs / 2, 1);
  const [ours, direct] = await interleave(cases, pace.rounds, (entry) => applyLoad(entry, pace.roundMs, 1));
  await forwarder.stop();
  await target.stop();
  return ['p50', 'p99'].map((key) =>
    compareRow(`Sync webhook through "gatehouse forward", ${key}`, key, ours, direct),
  );
}

async function measureReading(bench) {
  const { rounds, roundMs } = bench.pace;
  const inboxes = [];
  for (const count of [MANY, FEW]) {
    const inbox = await startInbox(bench, `webhooks-${count}`);
    await fill(inbox, count);
    inboxes.push({ ...inbox, label: `with ${formatNumber(count)}` });
  }

  async function compare(what, measure) {
    await interleave(inboxes, 1, measure);
    const [many, few] = await interleave(inboxes, rounds, measure);
    return compareRow(`${what}, ${formatNumber(MANY)} events`, 'p50', many, few, atMost(1.25));
  }
  const repeat = (tool, argsFor, isRight) => (inbox) => {
    const echo = (connection) => inbox.client.callTool(connection, tool, argsFor(inbox), isRight);
    return applyLoad({ target: inbox.target, clients: [{ echo }] }, roundMs / 2, 1);
  };
  const isPage = ({ events }) => events.length === 20;
  return [
    await compare(
      'list_events',
      repeat('list_events', () => ({}), isPage),
    ),
    await compare(
      'list_events of one URL',
      repeat('list_events', ({ channelID }) => ({ channel_id: channelID }), isPage),
    ),
    await compare('From sending to the end of wait_for_webhook', timeWakes),
  ];
}

async function timeWakes({ target, client, sender }) {
  const times = [];
  while (times.length < WAKES_A_ROUND) {
    await sleep(WAIT_HEAD_START_MS);
    const args = { since: new Date().toISOString() };
    const woken = withConnection(target, (connection) =>
      client.callTool(connection, 'wait_for_webhook', args, ({ id }) => id),
    );
    await withConnection(target, async (connection) => {
      await sleep(WAIT_HEAD_START_MS);
      const sentAt = performance.now();
      const [{ value }, accepted] = await Promise.all([woken, sender.echo(connection)]);
      times.push(performance.now() - sentAt);
      if (value.id !== JSON.parse(readText(accepted)).eventId)
        throw new Error('a wait ended with another event');
    });
  }
  return { p50: median(times) };
}

async function startInbox(bench, label, urlOptions = { port: 3000 }) {
  const installed = await installGatehouse(bench, label, CONFIG);
  const token = installed.run(['tokens', 'create', 'bench', '--allow', '*']);
  const target = await installed.start();
  await target.read(/(serving)/);
  const client = await connectClient(target, { token });
  const { value } = await withConnection(target, (connection) =>
    client.callTool(connection, 'create_webhook_url', urlOptions, ({ created }) => created),
  );
  const sender = createSender(target, new URL(value.webhook_url).pathname);
  return { target, token, client, sender, channelID: value.channel_id };
}

/** Has the shape of the load generator's clients. */
function createSender({ name, port }, path) {
  const request = `POST ${path} HTTP/1.1\r\nhost: 127.0.0.1:${port}\r\ncontent-type: application/json\r\ncontent-length: ${BODY.length}\r\n\r\n${BODY}`;
  let sent = 0;
  return {
    countSent: () => sent,
    async echo(connection) {
      sent++;
      const response = await connection.send(request);
      if (response.status !== 200)
        throw new Error(`${name} answered ${response.status}: ${readText(response)}`);
      return response;
    },
  };
}

/** Through the real intake. The pause lets the times of a burst, which may run a second ahead, fall behind. */
async function fill({ target, sender }, count) {
  const send = async (connection) => {
    while (sender.countSent() < count) await sender.echo(connection);
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, () => withConnection(target, send)));
  checkStored(target, count);
  await sleep(1100);
}

function checkStored(target, sent) {
  const db = openDatabase(target);
  const stored = db.prepare('select count(*) from "webhookRequests"').pluck().get();
  db.close();
  if (stored !== sent) throw new Error(`${sent} accepted events left ${stored} stored ones`);
}
