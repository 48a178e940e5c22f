// This module reads the audit trail for people: all of it for an export, and what one user may see for the dashboard.
import { confinedTo, type Viewpoint } from '../access/users/levels.js';
import { isNameTaken, listUsers } from '../access/users/user-store.js';
import { CallSummarizer } from '../audit/call-summary.js';
import { type AuditEntry, type AuditFilter, selectEntries } from '../audit/entries.js';
import type { Period } from '../audit/periods.js';
import { searchTrail, type TrailPage } from '../audit/search.js';
import { OperatorError } from '../platform/operator-error.js';
import { quote } from '../platform/text.js';
import type { QueryContext } from './context.js';

const PAGE = 2000;
const OFFERED_CLIENTS = 200;

export interface LabelledEntry extends AuditEntry {
  /** This is the label that its grant has now, so that a relabelled client stays one client. */
  readonly label: string | null;
}

export interface VisiblePage extends TrailPage {
  readonly entries: readonly LabelledEntry[];
}

/** Yields the entries that match, oldest first. With a limit, they are the newest so many. */
export async function* readAuditTrail(
  { store: { db } }: QueryContext,
  filter: AuditFilter,
  limit: number | undefined,
): AsyncGenerator<AuditEntry> {
  const select = (range: AuditFilter = {}) => selectEntries(db, { ...filter, ...range });
  const newestFirst = select().select('id').orderBy('id', 'desc').limit(1);
  const newest = await newestFirst.executeTakeFirst();
  const beforeID = (newest?.id ?? 0) + 1;
  let afterID =
    limit === undefined
      ? undefined
      : (await newestFirst.where('id', '<', beforeID).offset(limit).executeTakeFirst())?.id;
  for (;;) {
    const page = await select({ afterID, beforeID }).selectAll().orderBy('id').limit(PAGE).execute();
    yield* page;
    if (page.length < PAGE) return;
    afterID = page.at(-1)?.id;
  }
}

/** A removed user's entries stay, so a filter may name any user that there has ever been. */
export async function requireAuditedUser({ store }: QueryContext, id: string): Promise<void> {
  if (await isNameTaken(store.db, id)) return;
  throw new OperatorError(
    `there has never been a user ${quote(id)}. "gatehouse users list" shows those that there are.`,
  );
}

/** Finds one page of entries. A member sees only their own, and a viewer sees nothing that may be private. */
export async function searchVisibleEntries(
  { store }: QueryContext,
  viewpoint: Viewpoint,
  filter: AuditFilter,
  pageSize: number,
): Promise<VisiblePage> {
  const page = await searchTrail(store.db, confine(viewpoint, filter), pageSize);
  const ids = [...new Set(page.entries.map(({ grantId }) => grantId ?? ''))];
  const grants = store.db.selectFrom('grants').select(['id', 'label']).where('id', 'in', ids);
  const labels = new Map(
    ids.length === 0 ? [] : (await grants.execute()).map(({ id, label }) => [id, label]),
  );
  const entries = page.entries.map((entry) => ({
    ...(viewpoint.user.level === 'viewer' ? hidePrivate(entry) : entry),
    label: labels.get(entry.grantId ?? '') ?? null,
  }));
  return { ...page, entries };
}

/** Makes the function that summarizes the calls which a user may see. It has a cache, so make it once. */
export function createSummarizer({ store, clock }: QueryContext) {
  const summarizer = new CallSummarizer(store.db);
  return (viewpoint: Viewpoint, filter: AuditFilter, period: Period) =>
    summarizer.summarize(confine(viewpoint, filter), period, clock.now());
}

/** Lists the newest clients and the users that this user can filter by. */
export async function listFilterChoices({ store: { db } }: QueryContext, viewpoint: Viewpoint) {
  const userID = confinedTo(viewpoint);
  const clients = await db
    .selectFrom('grants')
    .select(['name as client', 'label'])
    .where('endedAt', 'is', null)
    .$if(userID !== undefined, (query) => query.where('userId', '=', userID ?? ''))
    .orderBy('createdAt', 'desc')
    .limit(OFFERED_CLIENTS)
    .execute();
  return { clients, users: userID === undefined ? (await listUsers(db)).map(({ id }) => id) : [] };
}

function confine(viewpoint: Viewpoint, filter: AuditFilter): AuditFilter {
  return { ...filter, user: confinedTo(viewpoint) ?? filter.user };
}

/** A viewer must not see a URI, which is a read's argument, or a reload's detail, which quotes a command or a URL. */
function hidePrivate(entry: AuditEntry): AuditEntry {
  const { kind, server, name, detail } = entry;
  const isURI =
    kind === 'call' && /[:/]/.test(name ?? '') && (server === null || detail?.startsWith('resources/'));
  const isReload = kind === 'config' && name === null && (server !== null || entry.outcome === 'rejected');
  return {
    ...entry,
    name: isURI ? null : name,
    detail: isReload ? null : detail,
    arguments: null,
    result: null,
  };
}
