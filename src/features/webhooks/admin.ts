// This module has the changes that a person makes to webhooks on the dashboard. What a tool does is audited as its
// call, so only these functions write audit entries of their own.
import { confinedTo, type Viewpoint } from '../../access/users/levels.js';
import type { AdminContext, QueryContext } from '../../admin/context.js';
import { recordEvent } from '../../audit/entries.js';
import { WEBHOOKS_SERVER } from '../../config/schema/webhooks.js';
import type { Forwarding } from './forwarding/forwarding.js';
import type { Inbox } from './inbox/inbox.js';
import { InboxError, type URLChanges, type WebhookURL } from './inbox/model.js';
import type { replayEvent, sendTestEvent } from './tools/event-sender.js';
import { findSecretFault } from './tools/providers.js';

export interface InboxAdminContext extends AdminContext {
  readonly inbox: Inbox;
  readonly forwarding: Forwarding;
  /** The URL or event belongs to this user, who is not the actor if an admin acts for them. */
  readonly userID: string;
}

/** A port that already has a URL keeps it, and keeps its label. */
export async function createWebhookURL(context: InboxAdminContext, port: number, label: string | undefined) {
  const { inbox, userID } = context;
  const isNew = !(await inbox.listURLs(userID)).some((known) => known.port === port);
  const { url, created } = await inbox.createURL(userID, port, { label: (isNew && label) || undefined });
  if (created) await audit(context, 'created', url.id, `the URL for port ${url.port}`);
  return { url, created };
}

/** `check` sees the URL as it is inside the transaction, and can throw to refuse. */
export async function updateWebhookURL(
  context: InboxAdminContext,
  id: string,
  changes: URLChanges,
  check?: (url: WebhookURL) => void,
): Promise<void> {
  if (typeof changes.signingSecret === 'string') checkSigningSecret(changes.signingSecret);
  await context.inbox.updateURL(context.userID, id, changes, check);
  const { signingSecret, ...settings } = changes;
  if (Object.keys(settings).length > 0) await audit(context, 'updated', id, 'its settings');
  if (signingSecret !== undefined) await audit(context, 'updated', id, 'its signing secret');
}

function checkSigningSecret(secret: string): void {
  // Which provider it is for is not known yet, and GitHub takes any that the others do.
  const fault = secret === '' ? 'is empty.' : findSecretFault('github', secret);
  if (fault) throw new InboxError(`the secret ${fault}`);
}

export async function deleteWebhookURL(context: InboxAdminContext, { id, port }: WebhookURL): Promise<void> {
  await context.inbox.deleteURL(context.userID, id);
  await audit(context, 'deleted', id, `the URL for port ${port}`);
}

export async function sendTestWebhook(context: InboxAdminContext, test: Parameters<typeof sendTestEvent>[2]) {
  const sent = await (await import('./tools/event-sender.js')).sendTestEvent(context, context.userID, test);
  await audit(context, 'sent', sent.event.id, 'a test event');
  return sent;
}

export async function replayWebhook(context: InboxAdminContext, replay: Parameters<typeof replayEvent>[2]) {
  const sent = await (await import('./tools/event-sender.js')).replayEvent(context, context.userID, replay);
  await audit(context, 'sent', sent.event.id, `a replay of ${replay.eventID}`);
  return sent;
}

export async function skipWebhook(context: InboxAdminContext, eventID: string): Promise<void> {
  await context.forwarding.skip(context.userID, eventID);
  await audit(context, 'skipped', eventID, 'an event');
}

/** Lists the users whose URLs this user may see, themselves first if they have any. The list is never empty. */
export async function listVisibleOwners({ store }: QueryContext, viewpoint: Viewpoint): Promise<string[]> {
  const { id } = viewpoint.user;
  if (confinedTo(viewpoint) !== undefined) return [id];
  const rows = await store.db
    .selectFrom('webhookUrls')
    .select('userId')
    .distinct()
    .orderBy('userId')
    .execute();
  const owners = rows.map(({ userId }) => userId);
  const others = owners.filter((userID) => userID !== id);
  return owners.length === 0 || owners.includes(id) ? [id, ...others] : others;
}

/** Finds the user in whose name the inbox is asked for a URL or an event. For a member, it is always the member. */
export async function findVisibleOwner(
  { store }: QueryContext,
  viewpoint: Viewpoint,
  kind: 'url' | 'event',
  id: string | undefined,
): Promise<string> {
  if (id === undefined || confinedTo(viewpoint) !== undefined) return viewpoint.user.id;
  const table = kind === 'event' ? 'webhookEvents' : 'webhookUrls';
  const row = await store.db.selectFrom(table).select('userId').where('id', '=', id).executeTakeFirst();
  return row?.userId ?? viewpoint.user.id;
}

/** `name` is a URL's or an event's id. */
function audit(
  { store, clock, actor, userID }: InboxAdminContext,
  outcome: string,
  name: string,
  detail: string,
): Promise<void> {
  return recordEvent(store.db, clock.now(), {
    kind: 'config',
    outcome,
    userId: actor.userID,
    server: WEBHOOKS_SERVER,
    name,
    detail: `${detail}${userID === actor.userID ? '' : `, for ${userID}`}, via the ${actor.via}`,
  });
}
