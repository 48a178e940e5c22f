import { VERSION } from '../../../platform/version.js';
import { chooseSecret } from './choose-secret.js';
import { type Queued, queueEvent, requireURL, type Sender } from './queue-event.js';
import { type Provider, sign } from './sign.js';
import { buildPayload, DEFAULT_TYPES } from './test-payloads.js';
import { ToolFault } from './tool-fault.js';

export interface TestEvent {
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
  { inbox, clock }: Sender,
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
  // Indented, so that a handler that verifies re-serialized JSON fails here and not in production.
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
