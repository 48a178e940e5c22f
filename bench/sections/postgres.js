// The same calls with the store in PostgreSQL, and what each costs the database.
import { listClients, prepareCases } from '../load/cases.js';
import { ERAS } from '../load/client.js';
import { applyLoad, CONNECTIONS, compareUnderLoad } from '../load/rounds.js';
import { IS_CAUGHT_UP, waitForUpkeep } from '../load/upkeep.js';
import { atMost, compareRow, formatNumber, generatorRow, loadRow } from '../rows.js';
import { checkRecords, installGatehouse, startGatehouse } from '../targets/gatehouse.js';
import { findPostgres, startPostgres } from '../targets/postgres.js';

const USAGE = `select pg_current_wal_lsn() - '0/0' as wal, txid_current() as commits, count(*) as calls,
  pg_total_relation_size('"auditEntries"') as stored from "auditEntries" where "kind" = 'call'`;

export async function measurePostgres(bench) {
  if (!findPostgres()) return [{ measure: 'PostgreSQL', figures: 'it is not installed' }];
  const database = await startPostgres(bench.scope);
  const installation = await installGatehouse(bench, 'postgres');
  const start = () => installation.start({ env: { GATEHOUSE_DATABASE_URL: database.url } });
  const stores = { PostgreSQL: await start(), SQLite: await startGatehouse(bench, 'postgres-sqlite') };
  const cases = [];
  for (const [label, target] of Object.entries(stores)) cases.push(...(await prepareCases(label, target)));

  const results = await compareUnderLoad(cases, bench.pace);
  const clientsOf = (store) => listClients(cases.filter(({ label }) => label === store));
  await checkRecords(stores.SQLite, clientsOf('SQLite'));
  const [{ calls }] = await database.query(USAGE);
  await checkRecords(stores.PostgreSQL, clientsOf('PostgreSQL'), 0, () => Number(calls));
  const loadRows = [];
  for (const connections of [CONNECTIONS, 1])
    loadRows.push(await measureDatabase({ database, start }, cases[1].clients, connections, bench.pace));

  return [
    ...ERAS.map((era) => {
      const [ours, theirs] = results.filter((result) => result.era === era);
      return compareRow(`On PostgreSQL: CPU per call, ${era} client`, 'cpu', ours, theirs, atMost(1.5));
    }),
    loadRow({ ...results[0], label: 'Gatehouse on PostgreSQL' }),
    ...loadRows,
    generatorRow('Load generator, PostgreSQL', results),
  ];
}

/** A start runs the upkeep at once, so the figures include that of these calls and of no others. */
async function measureDatabase({ database, start }, clients, connections, { rounds, roundMs }) {
  async function startAndCatchUp() {
    const target = await start();
    await waitForUpkeep(async () => (await database.query(IS_CAUGHT_UP))[0].isCaughtUp);
    return target;
  }
  const target = await startAndCatchUp();
  const [before] = await database.query(USAGE);
  const cpuBefore = database.readCPUMicroseconds();
  const { rate, p50 } = await applyLoad({ target, clients }, rounds * roundMs, connections);
  await target.stop();
  await (await startAndCatchUp()).stop();
  const cpu = database.readCPUMicroseconds() - cpuBefore;
  const [after] = await database.query(USAGE);
  const each = (amount) => formatNumber(amount / (after.calls - before.calls));
  const grown = (key) => each(after[key] - before[key]);
  return {
    measure: `The database's load for one call, ${connections} at a time`,
    figures:
      `${each(cpu)} µs, ${grown('commits')} commits, ${grown('wal')} B of WAL, ${grown('stored')} B stored; ` +
      `${formatNumber(rate)} calls/s, p50 ${formatNumber(p50)} ms`,
  };
}
