// Stores forwarding jobs, so that every replica can run them.
import type { Database } from '../../../store/store.js';
import type { ForwardingJob } from './job.js';

type JobTables = {
  ownForwarders: { channelId: string; userId: string; errand: string; createdAt: number };
};

const widen = (db: Database) => db.withTables<JobTables>();

/** Oldest first. */
export async function listJobs(db: Database, userID?: string): Promise<ForwardingJob[]> {
  const all = widen(db).selectFrom('ownForwarders').select('errand').orderBy('createdAt');
  const rows = await (userID === undefined ? all : all.where('userId', '=', userID)).execute();
  return rows.map(({ errand }) => JSON.parse(errand));
}

export async function saveJob(db: Database, errand: ForwardingJob, now: number): Promise<void> {
  const text = JSON.stringify(errand);
  await widen(db)
    .insertInto('ownForwarders')
    .values({ channelId: errand.channelID, userId: errand.userID, errand: text, createdAt: now })
    .onConflict((conflict) => conflict.column('channelId').doUpdateSet({ errand: text }))
    .execute();
}

/** Does nothing if the URL has been given another errand since. */
export async function dropJob(db: Database, errand: ForwardingJob): Promise<void> {
  await widen(db)
    .deleteFrom('ownForwarders')
    .where('channelId', '=', errand.channelID)
    .where('errand', '=', JSON.stringify(errand))
    .execute();
}
