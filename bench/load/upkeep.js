// Once a minute the gateway sums and indexes its new audit entries. Short rounds miss that, so it is measured apart.
import { setTimeout as sleep } from 'node:timers/promises';
import { openDatabase } from '../targets/gatehouse.js';

const POLL_MS = 200;
const PATIENCE_MS = 180_000;

export const IS_CAUGHT_UP = `select (select cast("value" as bigint) from "settings" where "key" = 'indexedID')
  >= (select "id" from "auditEntries" where "kind" = 'call' order by "id" desc limit 1) as "isCaughtUp"`;

export function hasCaughtUp(installation) {
  const db = openDatabase(installation);
  const isCaughtUp = db.prepare(IS_CAUGHT_UP).pluck().get();
  db.close();
  return isCaughtUp;
}

export async function waitForUpkeep(isCaughtUp) {
  const until = performance.now() + PATIENCE_MS;
  do {
    await sleep(POLL_MS);
    if (performance.now() > until) throw new Error('Gatehouse did not sum and index its audit entries');
  } while (!(await isCaughtUp()));
}

/** Has a stopped gateway do the upkeep of all its entries again, and gives the CPU that this takes for each. */
export async function measureUpkeep(installation) {
  const db = openDatabase(installation);
  db.exec(`delete from "callTotals"; delete from "toolTotals"; delete from "auditBlocks";
    delete from "settings" where "key" in ('totalledID', 'indexedID')`);
  const entries = db.prepare('select count(*) from "auditEntries"').pluck().get();
  db.close();

  async function startAndCatchUp() {
    const target = await installation.start({ isProfiled: false });
    await waitForUpkeep(() => hasCaughtUp(installation));
    const cpu = target.readCPUMicroseconds();
    await target.stop();
    return cpu;
  }
  // The second start has nothing left to do.
  return ((await startAndCatchUp()) - (await startAndCatchUp())) / entries;
}

export function addCPU(results, microseconds) {
  for (const sample of results.flatMap(({ samples }) => samples)) sample.cpu += microseconds;
}
