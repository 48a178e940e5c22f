import type { Context } from 'hono';
import { recordEvent } from '../../../audit/entries.js';
import type { Owner } from '../../../auth/owner-sessions.js';
import { WEBHOOKS_SERVER } from '../../../config/webhooks.js';
import { type Forwarding, ForwardingRefusal } from '../../../webhooks/forwarding/forwarding.js';
import type { Inbox } from '../../../webhooks/inbox.js';
import { type EventPage, InboxError, type WebhookURL } from '../../../webhooks/model.js';
import { ToolFault } from '../../../webhooks/tools/tool-fault.js';
import { readOwnerForm, requireOwner } from '../../owner/require-owner.js';
import type { AppEnv, PageContext } from '../../page-context.js';
import { Problem } from '../../problem.js';
import type { Notice } from '../notice.js';
import type { EventView } from './event-list.js';
import { WEBHOOKS_PATH } from './paths.js';

/** A signed-in user's request, while webhooks are on. */
export interface Visit {
  readonly c: Context<AppEnv>;
  readonly context: PageContext;
  readonly owner: Owner;
  readonly userID: string;
  readonly inbox: Inbox;
  readonly forwarding: Forwarding;
  /** Undefined unless it is a post. */
  readonly form: URLSearchParams | undefined;
}

const PAGE_SIZE = 50;
const BACK = { href: WEBHOOKS_PATH, label: 'See the webhooks' };

export async function openPage(c: Context<AppEnv>, context: PageContext): Promise<Visit> {
  return { ...toVisit(c, context, await requireOwner(c, context)), form: undefined };
}

export async function openPost(
  c: Context<AppEnv>,
  context: PageContext,
): Promise<Visit & { form: URLSearchParams }> {
  const { owner, form } = await readOwnerForm(c, context);
  return { ...toVisit(c, context, owner), form };
}

function toVisit(c: Context<AppEnv>, context: PageContext, owner: Owner): Omit<Visit, 'form'> {
  const webhooks = context.webhooks();
  if (!webhooks) throw new Problem(404, 'Webhooks are off', 'The config has no "webhooks" key.', BACK);
  const { inbox, forwarding } = webhooks;
  return { c, context, owner, userID: owner.userID, inbox, forwarding };
}

/** What a tool does is audited as its call, and this is the same for the pages. `name` is a URL's or an event's id. */
export function audit(
  { context, userID }: Visit,
  outcome: string,
  name: string,
  detail: string,
): Promise<void> {
  const { store, clock } = context.auth;
  return recordEvent(store.db, clock.now(), {
    kind: 'config',
    outcome,
    userId: userID,
    server: WEBHOOKS_SERVER,
    name,
    detail: `${detail}, via the dashboard`,
  });
}

export async function requireURL({ c, inbox, userID }: Visit, id = c.req.param('id')): Promise<WebhookURL> {
  const url = await inbox.findURL(userID, id ?? '');
  if (!url) throw new Problem(404, 'There is no such URL', 'It was deleted, or never existed.', BACK);
  return url;
}

export function requireEvent<Event>(event: Event | undefined): Event {
  if (event) return event;
  throw new Problem(404, 'There is no such event', 'It was pruned, or its URL was deleted.', BACK);
}

export function listEvents(
  { inbox, userID }: Visit,
  view: EventView,
  channelID?: string,
): Promise<EventPage> {
  const filter = { channelID, state: view.state, pathContains: view.find };
  return inbox.listEvents(userID, filter, { limit: PAGE_SIZE, cursor: view.cursor }).catch((error) => {
    if (!(error instanceof InboxError)) throw error;
    const link = { href: view.path, label: 'See the newest events' };
    throw new Problem(400, 'There is no such page of events', 'Its address was cut or changed.', link);
  });
}

/** Puts a refusal into words, after what came of it. Any other error is thrown on. */
export function toRefusal(outcome: string, error: unknown): Notice {
  if (!(error instanceof InboxError || error instanceof ToolFault || error instanceof ForwardingRefusal))
    throw error;
  return { role: 'alert', text: `${outcome}: ${error.message.replace(/\.?$/, '.')}` };
}

export function toStatus(text: string): Notice {
  return { role: 'status', text };
}
