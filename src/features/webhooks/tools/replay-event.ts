import { findHeader, MASK } from '../headers.js';
import type { HeaderList, WebhookEvent } from '../model.js';
import { chooseSecret } from './choose-secret.js';
import { freshID } from './fresh-id.js';
import { type Queued, queueEvent, requireURL, type Sender } from './queue-event.js';
import { findProvider } from './read-headers.js';
import { type Provider, sign } from './sign.js';
import { ToolFault, unknownEvent } from './tool-fault.js';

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
export async function replayEvent({ inbox, clock }: Sender, userID: string, replay: Replay): Promise<Queued> {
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
    const messageID = findHeader(headers, 'webhook-id') ?? freshID('wh');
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
    if (/^[\w!#$%&'*+.^`|~-]+$/.test(name) && !/[^\t -~\x80-\xff]/.test(value)) return [name, value];
    throw new ToolFault(
      'bad_args',
      'headers must have HTTP header names, and values without line breaks or characters beyond Latin-1.',
    );
  });
}

function without(headers: HeaderList, names: readonly string[]): HeaderList {
  return headers.filter(([name]) => !names.includes(name.toLowerCase()));
}
