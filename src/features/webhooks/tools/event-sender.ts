// Builds, signs and queues test events and replays, for the tools and the dashboard.

import type { Clock } from '../../../platform/clock.js';
import { VERSION } from '../../../platform/version.js';
import { findHeader, HEADER_NAME, HEADER_VALUE, MASK, withOriginalURL } from '../inbox/headers.js';
import type { Inbox } from '../inbox/inbox.js';
import {
  type EventSummary,
  type HeaderList,
  type NewEvent,
  REFUSAL_STATUS,
  type WebhookEvent,
  type WebhookURL,
} from '../inbox/model.js';
import { createSampleID, findProvider, findSecretFault, type Provider, sign } from './providers.js';
import { buildPayload, DEFAULT_TYPES } from './test-payloads.js';
import { ToolFault, unknownChannel, unknownEvent } from './tool-fault.js';

export interface SendingContext {
  readonly inbox: Inbox;
  readonly clock: Clock;
}

export interface Queued {
  readonly event: EventSummary;
  readonly url: WebhookURL;
  /** Whether it was signed just now. */
  readonly signed: boolean;
}

export async function requireURL(inbox: Inbox, userID: string, channelID: string): Promise<WebhookURL> {
  const url = await inbox.findURL(userID, channelID);
  if (!url) throw unknownChannel();
  return url;
}

/** Passes an event through the intake that senders use, so that it is stored and limited like theirs. */
async function queueEvent(inbox: Inbox, url: WebhookURL, event: NewEvent): Promise<EventSummary> {
  // A replay keeps the URL that its sender signed.
  const called = findHeader(event.headers, 'x-gatehouse-url') ?? url.url + event.path;
  const headers = withOriginalURL(event.headers, called);
  const intake = await inbox.accept(url.userID, url.id, { ...event, headers });
  if (intake.kind === 'accepted') return intake.event;
  throw new ToolFault(
    'refused',
    `The inbox refused the event with ${REFUSAL_STATUS[intake.reason]}: ${intake.message}`,
  );
}

interface TestEvent {
  readonly channelID: string;
  readonly provider: Provider;
  readonly eventType?: string | undefined;
  readonly path?: string | undefined;
  /** Replaces the provider's sample. */
  readonly body?: string | undefined;
  /** Without it, the URL's saved secret signs, if it has one. */
  readonly signingSecret?: string | undefined;
}

/** Queues an event as the provider would send it, and does not wait for the answer. Throws a ToolFault. */
export async function sendTestEvent(
  { inbox, clock }: SendingContext,
  userID: string,
  test: TestEvent,
): Promise<Queued & { readonly sent: string }> {
  const { provider } = test;
  const type = readType(test.eventType || DEFAULT_TYPES[provider]);
  const path = readPath(test.path ?? '/');
  const url = await requireURL(inbox, userID, test.channelID);
  const secret = await chooseSecret(inbox, url, provider, test.signingSecret);

  const now = clock.now();
  const payload = buildPayload(provider, type, now);
  // The body is indented, so that a handler that verifies re-serialized JSON fails here and not in production.
  const body = Buffer.from(test.body ?? JSON.stringify(payload.body, null, 2));
  const signable = {
    body,
    timestamp: Math.floor(now / 1000),
    messageID: payload.headers?.['webhook-id'] ?? '',
  };
  const headers = Object.entries({
    'content-type': 'application/json',
    'user-agent': `Gatehouse/${VERSION} (test event)`,
    ...payload.headers,
    ...(secret === undefined ? {} : sign(provider, secret, signable)),
  });
  const event = await queueEvent(inbox, url, { method: 'POST', path, headers, body });
  const what = test.body === undefined ? `${type} event` : 'event with the given body';
  return { event, url, signed: secret !== undefined, sent: `${provider} ${what}, as POST ${path}` };
}

function readType(type: string): string {
  if (/^[!-~]{1,80}$/.test(type)) return type;
  throw new ToolFault(
    'bad_args',
    'event_type must be up to 80 ASCII characters without spaces, such as invoice.paid.',
  );
}

function readPath(path: string): string {
  if (/[^!-~]|[#\\]/.test(path) || /^https?:\/\//i.test(path)) {
    throw new ToolFault(
      'bad_args',
      'path must be the handler\'s route, such as /hook?x=1, with spaces, "#", "\\" and non-ASCII characters percent-encoded.',
    );
  }
  return path.startsWith('/') ? path : `/${path}`;
}

export interface Replay {
  readonly eventID: string;
  readonly body?: string | undefined;
  /** Replaces the whole set. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** Signs afresh, with `signingSecret` or else the URL's saved secret. */
  readonly provider?: Provider | undefined;
  /** Without `provider`, the event's headers must tell which it is. */
  readonly signingSecret?: string | undefined;
}

/** Queues a copy of an event, and does not wait for the answer. Throws a ToolFault. */
export async function replayEvent(
  { inbox, clock }: SendingContext,
  userID: string,
  replay: Replay,
): Promise<Queued> {
  const original = await inbox.readEvent(userID, replay.eventID);
  if (!original) throw unknownEvent();
  if (!original.isReadable) throw new ToolFault('refused', `There is nothing to replay: ${original.error}.`);
  const url = await requireURL(inbox, userID, original.channelID);
  const body = replay.body === undefined ? original.request.body : Buffer.from(replay.body);
  let headers = replay.headers
    ? readHeaders(replay.headers, original.request.headers)
    : original.request.headers;
  if (replay.body !== undefined && !replay.headers)
    headers = without(headers, ['content-length', 'content-encoding']);

  const provider =
    replay.provider ?? (replay.signingSecret === undefined ? 'generic' : requireProvider(original));
  const secret = await chooseSecret(inbox, url, provider, replay.signingSecret);
  if (secret !== undefined) {
    const messageID = findHeader(headers, 'webhook-id') ?? createSampleID('wh');
    const fresh = sign(provider, secret, { body, timestamp: Math.floor(clock.now() / 1000), messageID });
    headers = [...without(headers, Object.keys(fresh)), ...Object.entries(fresh)];
  } else if (provider !== 'generic') {
    throw new ToolFault(
      'bad_args',
      'Signing afresh needs a secret. Give signing_secret, or save one for this URL on the dashboard.',
    );
  }
  const { method, path, id } = original;
  const event = await queueEvent(inbox, url, { method, path, headers, body, replayOf: id });
  return { event, url, signed: secret !== undefined };
}

function requireProvider({ request }: WebhookEvent): Provider {
  const provider = findProvider(request.headers);
  if (provider) return provider;
  throw new ToolFault(
    'bad_args',
    'signing_secret needs provider too, since this event has no known signature.',
  );
}

/** A caller copies headers from the shown event, so a credential that is still masked keeps its real value. */
function readHeaders(given: Readonly<Record<string, string>>, original: HeaderList): HeaderList {
  return Object.entries(given).map(([name, value]) => {
    const real = value === MASK ? findHeader(original, name.toLowerCase()) : undefined;
    if (real !== undefined) return [name, real];
    if (HEADER_NAME.test(name) && HEADER_VALUE.test(value)) return [name, value];
    throw new ToolFault(
      'bad_args',
      'headers must have HTTP header names, and values without line breaks or characters beyond Latin-1.',
    );
  });
}

function without(headers: HeaderList, names: readonly string[]): HeaderList {
  return headers.filter(([name]) => !names.includes(name.toLowerCase()));
}

/** The secret that was given, or else the one that is saved for the URL, once it is known to suit the provider. */
async function chooseSecret(
  inbox: Inbox,
  url: WebhookURL,
  provider: Provider,
  given: string | undefined,
): Promise<string | undefined> {
  if (provider === 'generic') return undefined;
  const secret = given ?? (await inbox.readSigningSecret(url.userID, url.id));
  const fault = secret === undefined ? undefined : findSecretFault(provider, secret);
  if (fault === undefined) return secret;
  const name = given === undefined ? 'The secret saved for this URL on the dashboard' : 'signing_secret';
  throw new ToolFault('bad_args', `${name} ${fault}`);
}
