// Stores forwarding jobs, so that every replica can run them.
import type { Database } from '../../../store/store.js';
import type { ForwardingJob } from './job.js';

/** The column `errand` holds the job as JSON. */
type JobTables = {
  ownForwarders: { channelId: string; userId: string; errand: string; createdAt: number };
};

const withJobTable = (db: Database) => db.withTables<JobTables>();

/** Lists the oldest first. */
export async function listJobs(db: Database, userID?: string): Promise<ForwardingJob[]> {
  const all = withJobTable(db).selectFrom('ownForwarders').select('errand').orderBy('createdAt');
  const rows = await (userID === undefined ? all : all.where('userId', '=', userID)).execute();
  return rows.map(({ errand }) => JSON.parse(errand));
}

export async function saveJob(db: Database, job: ForwardingJob, now: number): Promise<void> {
  const text = JSON.stringify(job);
  await withJobTable(db)
    .insertInto('ownForwarders')
    .values({ channelId: job.channelID, userId: job.userID, errand: text, createdAt: now })
    .onConflict((conflict) => conflict.column('channelId').doUpdateSet({ errand: text }))
    .execute();
}

/** Does nothing if the URL has been given another job since. */
export async function dropJob(db: Database, job: ForwardingJob): Promise<void> {
  await withJobTable(db)
    .deleteFrom('ownForwarders')
    .where('channelId', '=', job.channelID)
    .where('errand', '=', JSON.stringify(job))
    .execute();
}
