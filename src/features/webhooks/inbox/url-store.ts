// Creates, changes, lists and deletes webhook URLs.
import { type Selectable, sql, type Updateable } from 'kysely';
import { findUser } from '../../../access/users/user-store.js';
import { DAY_MS } from '../../../platform/clock.js';
import { createID, digest } from '../../../platform/secrets.js';
import { inSlices, tryEmptyLog } from '../../../store/maintenance.js';
import type { Change, Database } from '../../../store/store.js';
import type { Tables } from '../../../store/tables.js';
import { publishChange } from './change-feed.js';
import type { EventSealer } from './event-sealer.js';
import { MASK } from './headers.js';
import type { Inbox, InboxContext } from './inbox.js';
import { mayReceive, NEEDS_CEILING } from './intake-policy.js';
import { InboxError, type URLChanges, type WebhookURL } from './model.js';
import { findOrderKey } from './order-key.js';
import { checkChanges, checkPort } from './url-validation.js';

type Row = Selectable<Tables['webhookUrls']>;

type URLStore = Pick<
  Inbox,
  'createURL' | 'updateURL' | 'listURLs' | 'findURL' | 'findURLByPort' | 'deleteURL' | 'readSigningSecret'
>;

const DEFAULTS = {
  replyMode: 'async',
  replyStatus: 200,
  syncTimeoutSeconds: 25,
  policy: 'any_answer',
  allowedPaths: '[]',
} as const;
const SLICE_EVENTS = 200;

export function createURLStore(context: InboxContext): URLStore {
  const { store, clock, sealers } = context;
  const owned = (db: Database, userID: string) =>
    db.selectFrom('webhookUrls').selectAll().where('userId', '=', userID);
  const findRow = (db: Database, userID: string, id: string) =>
    owned(db, userID).where('id', '=', id).executeTakeFirst();
  const show = (row: Row | undefined) => row && toURL(context, row);
  const publishURLChange = (change: Change, row: Row) =>
    publishChange(change, 'webhook-url-changed', { userID: row.userId, channelID: row.id });

  async function apply(change: Change, row: Row, changes: URLChanges): Promise<Row> {
    const differing = Object.entries(toColumns(context, changes)).filter(
      ([column, value]) => value !== undefined && value !== row[column as keyof Row],
    );
    if (differing.length === 0) return row;
    const columns: Partial<Row> = Object.fromEntries(differing);
    await change.db.updateTable('webhookUrls').set(columns).where('id', '=', row.id).execute();
    if (columns.orderBy !== undefined) await rekeyPending(change.db, sealers.event, row.id, columns.orderBy);
    await publishURLChange(change, row);
    return { ...row, ...columns };
  }

  async function insert(change: Change, userID: string, port: number, changes: URLChanges): Promise<Row> {
    if (!mayReceive(await findUser(change.db, userID), context.profiles()))
      throw new InboxError(NEEDS_CEILING);
    const { urlsPerUser } = context.config();
    const { count } = await owned(change.db, userID)
      .clearSelect()
      .select(sql<number>`count(*)`.as('count'))
      .executeTakeFirstOrThrow();
    if (count >= urlsPerUser)
      throw new InboxError(
        `There are ${count} webhook URLs already (webhooks.urlsPerUser). Delete one first.`,
      );
    const secret = createID(16);
    const given = Object.entries(toColumns(context, changes)).filter(([, value]) => value !== undefined);
    const row = await change.db
      .insertInto('webhookUrls')
      .values({
        ...DEFAULTS,
        ...Object.fromEntries(given),
        id: createID(6),
        userId: userID,
        port,
        secretHash: digest(secret),
        sealedSecret: sealers.url.seal(secret),
        createdAt: clock.now(),
      })
      .returningAll()
      .executeTakeFirstOrThrow();
    await publishURLChange(change, row);
    return row;
  }

  return {
    async createURL(userID, port, changes = {}) {
      checkPort(port);
      checkChanges(changes);
      return store.transact(async (change) => {
        const known = await owned(change.db, userID).where('port', '=', port).executeTakeFirst();
        const row = await (known ? apply(change, known, changes) : insert(change, userID, port, changes));
        return { url: toURL(context, row), created: !known };
      });
    },
    async updateURL(userID, channelID, changes, check) {
      checkChanges(changes);
      return store.transact(async (change) => {
        const row = await findRow(change.db, userID, channelID);
        if (row) check?.(toURL(context, row));
        return show(row && (await apply(change, row, changes)));
      });
    },
    async listURLs(userID) {
      const rows = await owned(store.db, userID)
        .orderBy('createdAt', 'desc')
        .orderBy('port', 'desc')
        .execute();
      return rows.map((row) => toURL(context, row));
    },
    findURL: async (userID, channelID) => show(await findRow(store.db, userID, channelID)),
    findURLByPort: async (userID, port) =>
      show(await owned(store.db, userID).where('port', '=', port).executeTakeFirst()),
    async deleteURL(userID, channelID) {
      const row = await findRow(store.db, userID, channelID);
      if (!row) return false;
      await inSlices(undefined, () => deleteNewest(store.db, channelID));
      await store.transact(async (change) => {
        await change.db.deleteFrom('webhookUrls').where('id', '=', channelID).execute();
        await publishURLChange(change, row);
      });
      await tryEmptyLog(store.db);
      return true;
    },
    async readSigningSecret(userID, channelID) {
      const sealed = (await findRow(store.db, userID, channelID))?.sealedSigningSecret;
      return sealed ? sealers.signingSecret.open(sealed) : undefined;
    },
  };
}

/** Deletes the newest events first, so that a crash leaves the head of each key. Returns true if more may be left. */
async function deleteNewest(db: Database, channelID: string): Promise<boolean> {
  const newest = db
    .selectFrom('webhookEvents')
    .select('seq')
    .where('channelId', '=', channelID)
    .orderBy('receivedAt', 'desc')
    .orderBy('seq', 'desc')
    .limit(SLICE_EVENTS);
  const { numDeletedRows } = await db
    .deleteFrom('webhookEvents')
    .where('seq', 'in', newest)
    .executeTakeFirstOrThrow();
  return numDeletedRows >= SLICE_EVENTS;
}

function toColumns({ sealers }: InboxContext, changes: URLChanges): Record<string, unknown> {
  const { label, replyMode, syncTimeoutSeconds, policy, orderBy, allowedPaths, signingSecret } = changes;
  const emptyToNull = (text: string | null | undefined) => (text === '' ? null : text);
  return {
    label: emptyToNull(label),
    replyMode,
    replyStatus: changes.replyStatus,
    replyBody: changes.replyBody,
    syncTimeoutSeconds,
    policy,
    orderBy: emptyToNull(orderBy),
    allowedPaths: allowedPaths && JSON.stringify(allowedPaths),
    sealedSigningSecret: emptyToNull(signingSecret && sealers.signingSecret.seal(signingSecret)),
  } satisfies Partial<Record<keyof Updateable<Tables['webhookUrls']>, unknown>>;
}

function toURL({ origin, sealers, clock }: InboxContext, row: Row): WebhookURL {
  const { id, port, label, replyMode, syncTimeoutSeconds, policy, orderBy, lastEventAt, createdAt } = row;
  const now = clock.now();
  return {
    ...{ id, port, label, replyMode, syncTimeoutSeconds, policy, orderBy, lastEventAt, createdAt },
    userID: row.userId,
    replyStatus: row.replyStatus,
    replyBody: row.replyBody,
    // After `serve --new-secret` the URL still takes events, but cannot be shown again.
    url: `${origin}/hooks/${sealers.url.open(row.sealedSecret) ?? MASK}`,
    maskedURL: `${origin}/hooks/${MASK}`,
    allowedPaths: JSON.parse(row.allowedPaths),
    secretVersion: row.sealedSigningSecret && digest(row.sealedSigningSecret).slice(0, 6),
    hasSigningSecret: sealers.signingSecret.open(row.sealedSigningSecret ?? '') !== undefined,
    eventsToday: row.day === Math.floor(now / DAY_MS) ? row.dayCount : 0,
    hasForwarder: row.leaseHolder !== null && (row.leaseExpiresAt ?? 0) > now,
  };
}

/** An event that cannot be read keeps its sealed summary, which the old secret would still open. */
const NO_KEY = { orderDigest: '' };

/** Gives a URL's pending events the keys of a new `orderBy`, or later events would overtake them. */
async function rekeyPending(
  db: Database,
  sealer: EventSealer,
  channelID: string,
  orderBy: string | null,
): Promise<void> {
  const pending = await db
    .selectFrom('webhookEvents')
    .select('seq')
    .where('channelId', '=', channelID)
    .where('state', '=', sql.lit('pending'))
    .orderBy('seq')
    .execute();
  const seen = new Set<string>();
  // The events are read one at a time, since each body may be large.
  for (const { seq } of pending) {
    const row = await db
      .selectFrom('webhookEvents as event')
      .innerJoin('webhookRequests as request', 'request.seq', 'event.seq')
      .selectAll('event')
      .select(['sealedHeaders', 'sealedCredentials', 'sealedBody'])
      .where('event.seq', '=', seq)
      .executeTakeFirstOrThrow();
    const event = sealer.openSummary(row);
    const orderKey = findOrderKey(orderBy, sealer.openMessage(row, 'masked'));
    const position = seen.has(orderKey) ? { isHead: 0, heldSince: null, nextAttemptAt: 0 } : { isHead: 1 };
    seen.add(orderKey);
    await db
      .updateTable('webhookEvents')
      .set({
        ...(event.isReadable ? sealer.sealSummary(channelID, { ...event, orderKey }) : NO_KEY),
        ...position,
      })
      .where('seq', '=', seq)
      .execute();
  }
}
