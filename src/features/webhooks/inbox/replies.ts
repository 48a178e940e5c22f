// Builds what a sender gets: a URL's fixed reply, or the handler's answer. Neither may act on our origin.
import { promisify } from 'node:util';
import { brotliDecompress, unzip } from 'node:zlib';
import { tryParseObject } from '../../../mcp/raw-json.js';
import { findHeader } from './headers.js';
import type { EventSummary, FixedReply, HeaderList, Message, Reply, WebhookEvent } from './model.js';

/** Senders name the headers of their handshakes with words that no browser or proxy acts on, as in WebHook-Allowed-Origin. */
const KEPT = /^(?:content-type$|retry-after$|allow$|x-)|hook|validation|verification/i;
/** The gateway sets some of these itself. The others tell a proxy in front of it to serve a file or another route. */
const DROPPED = /^x-(?:accel-|sendfile|lighttpd-|litespeed-|reproxy-|gatehouse-|content-type-options$)/i;

const BODILESS = [204, 205, 304];
const MAX_DETAIL_LENGTH = 500;

/** A user's or a handler's text is served from our origin, and must not run as one of our pages. */
const SANDBOX: HeaderList = [
  ['Content-Security-Policy', "sandbox; default-src 'none'"],
  ['X-Content-Type-Options', 'nosniff'],
];

export function buildFixedReply({ replyStatus: status, replyBody }: FixedReply, event: EventSummary): Reply {
  const headers = listOwnHeaders(event.id);
  if (BODILESS.includes(status)) return { status, headers, body: Buffer.alloc(0) };
  const text = replyBody ?? JSON.stringify({ received: true, eventId: event.id, channelId: event.channelID });
  return { status, headers: [['Content-Type', findMediaType(text)], ...headers], body: Buffer.from(text) };
}

/** The type follows from the text, so that no setting can make it a page or a script. */
function findMediaType(text: string): string {
  if (tryParseObject(text)) return 'application/json';
  return `text/${text.trimStart().startsWith('<') ? 'xml' : 'plain'}; charset=utf-8`;
}

/** What a sync sender gets for an event as it now stands. It is undefined if it has been deleted. */
export async function buildSyncReply(
  eventID: string,
  event: WebhookEvent | undefined,
  maxBytes: number,
): Promise<Reply> {
  const fail = (detail: string) =>
    buildErrorReply(eventID, 502, 'Delivery failed', { detail: detail.slice(0, MAX_DETAIL_LENGTH) });

  if (!event) return fail('The event was deleted before the handler answered.');
  const { responseStatus: status, answer, state } = event;
  if (state === 'pending' && !status) return buildLateReply(eventID);
  if (!status || !answer)
    return fail(state === 'skipped' ? 'The event was skipped.' : (event.error ?? 'There was no answer.'));
  // An answer that was cut must not pass for a whole one.
  if (event.error) return fail(event.error);
  if (status < 200 || status > 599)
    return fail(`The handler answered with the status ${status}, which HTTP does not have.`);
  const body =
    event.method === 'HEAD' || BODILESS.includes(status)
      ? Buffer.alloc(0)
      : await decodeBody(answer, maxBytes);
  if (!body) return fail("The handler's answer has a Content-Encoding that could not be undone.");
  const kept = answer.headers.filter(([name]) => KEPT.test(name) && !DROPPED.test(name));
  return { status, headers: [...kept, ...listOwnHeaders(eventID)], body };
}

export function buildLateReply(eventID: string): Reply {
  const hint =
    'The event stays queued and will be delivered. Check that the forwarder and the handler are running.';
  return buildErrorReply(eventID, 504, 'The handler did not answer in time', { hint });
}

function buildErrorReply(eventID: string, status: number, error: string, more: object): Reply {
  return {
    status,
    headers: [['Content-Type', 'application/json'], ...listOwnHeaders(eventID)],
    body: Buffer.from(JSON.stringify({ error, eventId: eventID, ...more })),
  };
}

function listOwnHeaders(eventID: string): HeaderList {
  return [...SANDBOX, ['X-Gatehouse-Event-Id', eventID]];
}

/** Content-Encoding is not relayed, and some handlers compress without being asked. */
export async function decodeBody(
  { headers, body }: Message,
  maxOutputLength: number,
): Promise<Buffer | undefined> {
  const encoding = findHeader(headers, 'content-encoding')?.toLowerCase() || 'identity';
  if (encoding === 'identity' || body.length === 0) return body;
  const inflate = encoding === 'br' ? promisify(brotliDecompress) : promisify(unzip);
  return inflate(body, { maxOutputLength }).catch(() => undefined);
}
