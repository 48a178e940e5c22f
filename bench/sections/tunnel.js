// Services that dial in: a call beside one to a stdio server, and a thousand of them across a restart.
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listClients, prepareCases } from '../load/cases.js';
import { ERAS } from '../load/client.js';
import { compareUnderLoad } from '../load/rounds.js';
import { atMost, compareRow, formatNumber, generatorRow } from '../rows.js';
import { checkRecords, installGatehouse, openDatabase, startGatehouse } from '../targets/gatehouse.js';
import { startProgram } from '../targets/start-process.js';

const SERVICES = 1000;
const TOOLS_EACH = 10;
const BACK_WITHIN_S = 60;
const PATIENCE_MS = 180_000;

export async function measureTunnel(bench) {
  return [...(await measureCall(bench)), ...(await measureFleet(bench))];
}

async function measureCall(bench) {
  const stdio = await startGatehouse(bench, 'tunnel-stdio');
  const installed = await installGatehouse(bench, 'tunnel', {
    mcpServers: { echo: { type: 'tunnel', prefix: '' } },
  });
  const tunnel = await installed.start();
  await startServices(bench, tunnel, [installed.run(['tunnels', 'create', 'echo'])], 2);
  await awaitReady(tunnel, 1);

  const tunnelled = await prepareCases('tunnel', tunnel);
  const loaded = await compareUnderLoad([...(await prepareCases('stdio', stdio)), ...tunnelled], bench.pace);
  await checkRecords(tunnel, listClients(tunnelled));
  await stdio.stop();
  return [
    ...ERAS.map((era) => {
      const [overStdio, overTunnel] = loaded.filter((result) => result.era === era);
      return compareRow(`CPU per tunnelled call, ${era} client`, 'cpu', overTunnel, overStdio, atMost(1.5));
    }),
    generatorRow('Load generator, tunnel', loaded),
  ];
}

async function measureFleet(bench) {
  const { idleMs } = bench.pace;
  const installed = await installGatehouse(bench, 'tunnel-fleet', { mcpServers: {} });
  const empty = await installed.start({ isProfiled: false });
  await sleep(idleMs);
  const emptyMegabytes = empty.readResidentMegabytes();
  await empty.stop();

  const tokens = seedTunnels(installed);
  const first = await installed.start({ isProfiled: false });
  await startServices(bench, first, tokens, TOOLS_EACH);
  await awaitReady(first, SERVICES);
  const stoppedAt = performance.now();
  await first.stop();
  markOffline(installed);
  const second = await installed.start();
  await awaitReady(second, SERVICES);
  const seconds = (performance.now() - stoppedAt) / 1000;
  const cpuSeconds = second.readCPUMicroseconds() / 1e6;
  await sleep(idleMs);
  const megabytes = second.readResidentMegabytes();

  const who = `${formatNumber(SERVICES)} services of ${TOOLS_EACH} tools`;
  const kilobytesEach = ((megabytes - emptyMegabytes) * 1000) / SERVICES;
  return [
    {
      measure: `${who}, all back after a restart`,
      figures: `${formatNumber(seconds)} s from the stop signal; ${formatNumber(cpuSeconds)} s of CPU`,
      target: `≤ ${BACK_WITHIN_S} s`,
      isMet: seconds <= BACK_WITHIN_S,
    },
    {
      measure: `Memory, ${who}`,
      figures: `${formatNumber(kilobytesEach)} kB each: ${formatNumber(megabytes)} MB, against ${formatNumber(emptyMegabytes)} MB with none`,
    },
  ];
}

function startServices({ scope }, gateway, tokens, toolCount) {
  const path = join(scope.makeFolder(), 'tokens');
  writeFileSync(path, tokens.join('\n'));
  return startProgram(scope, 'services', 'echo-services.js', gateway.port, path, toolCount);
}

/** Makes one by the command and the rest in its image, since a thousand commands would take minutes. */
function seedTunnels(installed) {
  const model = installed.run(['tunnels', 'create', 'model']);
  const db = openDatabase(installed);
  const addTunnel = db.prepare(
    `insert into "tunnels" ("name", "userId", "createdAt")
     select ?, "userId", "createdAt" from "tunnels" where "name" = 'model'`,
  );
  const addToken = db.prepare(
    `insert into "tunnelTokens" ("id", "tunnel", "tokenHash", "userId", "serial", "createdAt")
     select ?, ?, ?, "userId", "serial", "createdAt" from "tunnelTokens" where "tunnel" = 'model'`,
  );
  const copies = Array.from({ length: SERVICES - 1 }, (_, index) => `${model}${index}`);
  db.transaction(() =>
    copies.forEach((token, index) => {
      addTunnel.run(`s${index}`);
      addToken.run(`token${index}`, `s${index}`, createHash('sha256').update(token).digest('base64url'));
    }),
  )();
  db.close();
  return [model, ...copies];
}

/** So that what the stopped gateway last recorded is not taken for the next one's word. */
function markOffline(installed) {
  const db = openDatabase(installed);
  db.prepare(`update "upstreams" set "state" = 'offline'`).run();
  db.close();
}

/** A service is ready once it has registered and its lists have been read. */
async function awaitReady(gateway, count) {
  const db = openDatabase(gateway);
  const ready = db
    .prepare(`select count(*) from "upstreams" where "state" = 'ready' and "toolCount" > 0`)
    .pluck();
  try {
    for (const startedAt = performance.now(); ready.get() < count; await sleep(100))
      if (performance.now() - startedAt > PATIENCE_MS)
        throw new Error(`only ${ready.get()} of ${count} services became ready`);
  } finally {
    db.close();
  }
}
