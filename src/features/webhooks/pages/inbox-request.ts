// This module reads the inbox for a page, in the right user's name, and hides from a viewer what is private.
import type { Context } from 'hono';
import { viaDashboard } from '../../../admin/context.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { hideSecrets } from '../../../platform/text.js';
import type { AppEnv, PageContext } from '../../../web/context.js';
import type { Notice } from '../../../web/notice.js';
import { Problem } from '../../../web/problem.js';
import type { SessionPost } from '../../../web/session.js';
import { findVisibleOwner, type InboxAdminContext } from '../admin.js';
import { ForwardingRefusal, type Hold } from '../forwarding/forwarding.js';
import { listCredentials } from '../inbox/credentials.js';
import {
  type EventPage,
  type EventSummary,
  InboxError,
  type WebhookEvent,
  type WebhookURL,
} from '../inbox/model.js';
import type { Webhooks } from '../running-webhooks.js';
import { ToolFault } from '../tools/tool-fault.js';
import type { EventView } from './event-list.js';
import { EVENTS_PATH, WEBHOOKS_PATH } from './paths.js';

export interface WebhookPageContext extends PageContext {
  /** Gives undefined while webhooks are off, which a reload can change. */
  webhooks(): Webhooks | undefined;
}

/** This is a signed-in user's request, while webhooks are on. */
export interface InboxRequest extends InboxAdminContext {
  readonly c: Context<AppEnv>;
  readonly context: WebhookPageContext;
  readonly session: SessionUser;
  readonly isViewer: boolean;
  /** Only a post has a form. */
  readonly form?: URLSearchParams;
}

const PAGE_SIZE = 50;
const BACK = { href: WEBHOOKS_PATH, label: 'See the webhooks' };

export async function openPost(
  c: Context<AppEnv>,
  context: WebhookPageContext,
  { session, form }: SessionPost,
): Promise<InboxRequest & { form: URLSearchParams }> {
  return { ...(await openPage(c, context, session)), form };
}

export async function openPage(
  c: Context<AppEnv>,
  context: WebhookPageContext,
  session: SessionUser,
): Promise<InboxRequest> {
  const webhooks = context.webhooks();
  if (!webhooks) throw new Problem(404, 'Webhooks are off', 'The config has no "webhooks" key.', BACK);
  const { inbox, forwarding } = webhooks;
  const kind = c.req.path.startsWith(`${EVENTS_PATH}/`) ? 'event' : 'url';
  const userID = await findVisibleOwner(context.services, session, kind, c.req.param('id'));
  return {
    ...viaDashboard(context.services, session),
    c,
    context,
    session,
    userID,
    isViewer: session.user.level === 'viewer',
    inbox,
    forwarding,
  };
}

export async function requireURL(
  { c, inbox, userID }: InboxRequest,
  id = c.req.param('id'),
): Promise<WebhookURL> {
  const url = await inbox.findURL(userID, id ?? '');
  if (!url) throw new Problem(404, 'There is no such URL', 'It was deleted, or never existed.', BACK);
  return url;
}

export function requireEvent<Event>(event: Event | undefined): Event {
  if (event) return event;
  throw new Problem(
    404,
    'There is no such event',
    'It was deleted because of its age, or together with its URL.',
    BACK,
  );
}

export async function listHolds(
  { forwarding, userID, isViewer }: InboxRequest,
  channelID?: string,
): Promise<Hold[]> {
  const holds = await forwarding.listHolds(userID, channelID);
  return isViewer ? holds.map(redactHoldForViewer) : holds;
}

export async function listEvents(
  { inbox, userID, isViewer }: InboxRequest,
  view: EventView,
  channelID?: string,
): Promise<EventPage> {
  // The search covers queries, which a viewer could spell out with it.
  const pathContains = isViewer ? undefined : view.find;
  const filter = {
    channelID,
    pathContains,
    ...(view.state === 'failed' ? { hasFailed: true } : { state: view.state }),
  };
  const page = await inbox
    .listEvents(userID, filter, { limit: PAGE_SIZE, cursor: view.cursor })
    .catch((error) => {
      if (!(error instanceof InboxError)) throw error;
      const link = { href: view.path, label: 'See the newest events' };
      throw new Problem(400, 'There is no such page of events', 'Its address was cut or changed.', link);
    });
  return isViewer ? { ...page, events: page.events.map(redactEventForViewer) } : page;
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

/** A viewer must not see a query, which may hold a credential, or an ordering key, which quotes a header or a body. */
export function redactEventForViewer(event: EventSummary): EventSummary {
  return { ...event, path: event.path.replace(/\?.*/s, ''), orderKey: '' };
}

function redactHoldForViewer(hold: Hold): Hold {
  return hold.sessionId === hold.channelId ? hold : { ...hold, sessionId: 'not shown' };
}

export interface ShownEvent extends WebhookEvent {
  readonly isAnswerMasked?: boolean;
}

/** Reads an event with its credentials masked, also in the answer. */
export async function readShownEvent({ inbox, userID }: InboxRequest, eventID: string): Promise<ShownEvent> {
  const shown = requireEvent(await inbox.showEvent(userID, eventID));
  if (!shown.answer) return shown;
  const secrets = await listCredentials(inbox, shown);
  const headers = shown.answer.headers.map(([name, value]) => [name, hideSecrets(value, secrets)] as const);
  // The body is read as Latin-1, which keeps every other byte as it is.
  const body = Buffer.from(hideSecrets(shown.answer.body.toString('latin1'), secrets), 'latin1');
  return { ...shown, answer: { headers, body }, isAnswerMasked: !body.equals(shown.answer.body) };
}
