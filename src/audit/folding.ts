// Folds repeated entries into one with a count, so that a flood of them cannot fill the audit trail.
import { findSetting } from '../store/settings.js';
import type { Database } from '../store/store.js';
import { type NewEntry, recordEvent } from './entries.js';

/** How many of a grant's refusals in a minute are told apart. */
export const DISTINCT_ENTRIES = 20;

/** An entry is added to only while it is among this many of the newest, which bounds the search for it. */
const RECENT_IDS = 5000;

const MINUTE_MS = 60_000;

type RepeatedEntry = NewEntry & { readonly userId: string; readonly at: number };

interface Folded {
  /** An entry has none until it is in the store. */
  readonly id?: number;
  readonly entry: RepeatedEntry;
  added: number;
}

/**
 * Records what can be repeated without limit, such as refusals, by adding to the count of a recent entry that says
 * the same. Past `DISTINCT_ENTRIES`, names and details are dropped, so varying them adds no entries. Call it in a
 * transaction, with entries of one kind and outcome.
 */
export async function recordFolded(
  db: Database,
  entries: readonly RepeatedEntry[],
  windowMs = MINUTE_MS,
): Promise<void> {
  const groups = new Map<string, Map<string, Folded>>();
  function findGroup({ userId, grantId }: RepeatedEntry): Map<string, Folded> {
    const group = groups.get(grantId ?? userId) ?? new Map<string, Folded>();
    groups.set(grantId ?? userId, group);
    return group;
  }

  for (const { id, ...entry } of await listRecent(db, entries, windowMs))
    findGroup(entry).set(toSubject(entry), { id, entry, added: 0 });
  for (const whole of entries) {
    const group = findGroup(whole);
    const hasRoom = group.size < DISTINCT_ENTRIES || group.has(toSubject(whole));
    const entry = hasRoom ? whole : { ...whole, name: null, detail: null };
    const folded = group.get(toSubject(entry)) ?? { entry, added: 0 };
    folded.added += whole.count ?? 1;
    group.set(toSubject(entry), folded);
  }
  for (const { id, entry, added } of [...groups.values()].flatMap((group) => [...group.values()])) {
    if (id === undefined) await recordEvent(db, entry.at, { ...entry, count: added });
    else if (added > 0)
      await db
        .updateTable('auditEntries')
        .set((eb) => ({ count: eb('count', '+', added) }))
        .where('id', '=', id)
        .execute();
  }
}

function toSubject({ server, name, detail }: RepeatedEntry): string {
  return JSON.stringify([server, name, detail]);
}

async function listRecent(db: Database, entries: readonly RepeatedEntry[], windowMs: number) {
  const [first] = entries;
  if (!first) return [];
  // The totals have read a call's count, and would miss what was added to it.
  const totalledID = first.kind === 'call' ? ((await findSetting(db, 'totalledID')) ?? 0) : 0;
  const [last] = await db.selectFrom('auditEntries').select('id').orderBy('id', 'desc').limit(1).execute();
  const rows = await db
    .selectFrom('auditEntries')
    .select(['id', 'at', 'outcome', 'userId', 'grantId', 'server', 'name', 'detail'])
    .where('id', '>', Math.max(totalledID, (last?.id ?? 0) - RECENT_IDS))
    .where('kind', '=', first.kind)
    .where('outcome', '=', first.outcome)
    .where('userId', 'in', [...new Set(entries.map(({ userId }) => userId))])
    .where((eb) => eb.between('at', first.at - windowMs, first.at + windowMs))
    .orderBy('id')
    .execute();
  return rows.map((row) => ({ ...row, kind: first.kind }));
}
