import type { Context } from 'hono';
import { recordEvent } from '../../../audit/entries.js';
import type { Visitor } from '../../../auth/dashboard-sessions.js';
import { WEBHOOKS_SERVER } from '../../../config/schema/webhooks.js';
import type { Notice } from '../../../web/dashboard/notice.js';
import type { AppEnv, PageContext } from '../../../web/page-context.js';
import { Problem } from '../../../web/problem.js';
import { readVisitorForm, requireVisitor } from '../../../web/session/require-visitor.js';
import { type Forwarding, ForwardingRefusal, type Hold } from '../forwarding/forwarding.js';
import type { Inbox } from '../inbox.js';
import { type EventPage, InboxError, type WebhookURL } from '../model.js';
import { ToolFault } from '../tools/tool-fault.js';
import type { EventView } from './event-list.js';
import { hidePrivateOfEvent, hidePrivateOfHold } from './hide-private.js';
import { WEBHOOKS_PATH } from './paths.js';
import { findHolder } from './whose.js';

/** A signed-in user's request, while webhooks are on. */
export interface Visit {
  readonly c: Context<AppEnv>;
  readonly context: PageContext;
  readonly visitor: Visitor;
  /** Whose URL or event it is about, which for an admin or a viewer may be another user. */
  readonly userID: string;
  readonly isViewer: boolean;
  readonly inbox: Inbox;
  readonly forwarding: Forwarding;
  /** Undefined unless it is a post. */
  readonly form: URLSearchParams | undefined;
}

const PAGE_SIZE = 50;
const BACK = { href: WEBHOOKS_PATH, label: 'See the webhooks' };

export async function openPage(c: Context<AppEnv>, context: PageContext): Promise<Visit> {
  return { ...(await toVisit(c, context, await requireVisitor(c, context))), form: undefined };
}

export async function openPost(
  c: Context<AppEnv>,
  context: PageContext,
): Promise<Visit & { form: URLSearchParams }> {
  const { visitor, form } = await readVisitorForm(c, context);
  return { ...(await toVisit(c, context, visitor)), form };
}

async function toVisit(
  c: Context<AppEnv>,
  context: PageContext,
  visitor: Visitor,
): Promise<Omit<Visit, 'form'>> {
  const webhooks = context.webhooks();
  if (!webhooks) throw new Problem(404, 'Webhooks are off', 'The config has no "webhooks" key.', BACK);
  const { inbox, forwarding } = webhooks;
  const userID = await findHolder(c, context.services.store.db, visitor);
  return { c, context, visitor, userID, isViewer: visitor.user.level === 'viewer', inbox, forwarding };
}

/** What a tool does is audited as its call, and this is the same for the pages. `name` is a URL's or an event's id. */
export function audit(
  { context, visitor, userID }: Visit,
  outcome: string,
  name: string,
  detail: string,
): Promise<void> {
  const { store, clock } = context.services;
  return recordEvent(store.db, clock.now(), {
    kind: 'config',
    outcome,
    userId: visitor.userID,
    server: WEBHOOKS_SERVER,
    name,
    detail: `${detail}${userID === visitor.userID ? '' : `, for ${userID}`}, via the dashboard`,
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

export async function listHolds(
  { forwarding, userID, isViewer }: Visit,
  channelID?: string,
): Promise<Hold[]> {
  const holds = await forwarding.listHolds(userID, channelID);
  return isViewer ? holds.map(hidePrivateOfHold) : holds;
}

export async function listEvents(
  { inbox, userID, isViewer }: Visit,
  view: EventView,
  channelID?: string,
): Promise<EventPage> {
  // The search covers queries, which a viewer could spell out with it.
  const filter = { channelID, state: view.state, pathContains: isViewer ? undefined : view.find };
  const page = await inbox
    .listEvents(userID, filter, { limit: PAGE_SIZE, cursor: view.cursor })
    .catch((error) => {
      if (!(error instanceof InboxError)) throw error;
      const link = { href: view.path, label: 'See the newest events' };
      throw new Problem(400, 'There is no such page of events', 'Its address was cut or changed.', link);
    });
  return isViewer ? { ...page, events: page.events.map(hidePrivateOfEvent) } : page;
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
