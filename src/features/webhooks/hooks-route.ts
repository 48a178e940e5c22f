// The `/hooks/` route, at which senders post their events.

import type { IncomingMessage, ServerResponse } from 'node:http';
import { ClientGone, NoRoom, readBody } from '../../http/request-body.js';
import { sendJSON } from '../../http/responses.js';
import { ByteBudget, ByteReservation } from '../../platform/byte-budget.js';
import type { Clock } from '../../platform/clock.js';
import { isLoopbackHost } from '../../platform/loopback.js';
import { messageOf } from '../../platform/operator-error.js';
import { describeFault } from '../../store/outage.js';
import type { RawRoute } from '../feature.js';
import { toHeaderList, withOriginalURL } from './inbox/headers.js';
import {
  checkHead,
  checkIntakePolicy,
  listMethods,
  refuse,
  refuseLarge,
  refuseUnknown,
  refuseUser,
} from './inbox/intake-policy.js';
import { type IntakeRefusal, type IntakeResult, REFUSAL_STATUS, type Reply } from './inbox/model.js';
import type { OpenInbox, ReceivingURL } from './inbox/open-inbox.js';
import { buildFixedReply } from './inbox/replies.js';

const TARGET = /^\/hooks\/([0-9a-f]{32})([/?].*)?$/s;
const RETRY_SECONDS = 5;

/** Serves `/hooks/ID[/path]`. No body is kept until the URL, the method, the path and the day's count allow it. */
export function createHooksRoute(inbox: OpenInbox, origin: string, clock: Clock): RawRoute {
  const isPublic = !isLoopbackHost(new URL(origin).hostname);
  let inFlight = { bytes: 0, allowance: new ByteBudget(0) };

  /** A proxy may rewrite the Host, so that header is used only if there is no public URL. The router has checked it. */
  function findOriginalURL({ headers, url }: IncomingMessage): string {
    const scheme = headers['x-forwarded-proto'] === 'https' ? 'https' : 'http';
    return (isPublic ? origin : `${scheme}://${headers.host}`) + url;
  }

  async function receive(request: IncomingMessage, url: ReceivingURL, path: string): Promise<IntakeResult> {
    const config = inbox.config();
    const isLiveAsync = url.replyMode === 'async';
    const head = {
      method: request.method ?? '',
      path,
      headers: withOriginalURL(toHeaderList(request.rawHeaders), findOriginalURL(request)),
      isLiveAsync,
    };
    const refusal = checkHead(head) ?? checkIntakePolicy(url, path, config, clock.now());
    if (refusal) return refusal;

    const bytes = config.bodyBytesInFlight;
    if (inFlight.bytes !== bytes) inFlight = { bytes, allowance: new ByteBudget(bytes) };
    // The share is by user, because a user with several URLs could otherwise take the whole budget.
    const claim = new ByteReservation(inFlight.allowance, url.userId);
    try {
      const body = await readBody(request, config.bodyBytes, claim);
      return body ? await inbox.accept(url.userId, url.id, { ...head, body }) : refuseLarge(config);
    } catch (error) {
      if (!(error instanceof NoRoom)) throw error;
      const message =
        'Too many large bodies are arriving at once (webhooks.bodyBytesInFlight). Send it again.';
      return refuse('inbox-full', message, RETRY_SECONDS);
    } finally {
      claim.release();
    }
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [, secret, rest = ''] = TARGET.exec(request.url ?? '') ?? [];
    const url = secret && (await inbox.findBySecret(secret));
    if (!url) return sendRefusal(response, refuseUnknown());
    if (url.isPaused) return sendRefusal(response, refuseUser());
    const { id: channelId, replyMode } = url;
    if (replyMode === 'async' && (request.method === 'GET' || request.method === 'HEAD')) {
      const description =
        'A webhook URL. POST, PUT, PATCH and DELETE create an event; GET does only in sync mode.';
      return sendJSON(response, 200, JSON.stringify({ channelId, replyMode, description }));
    }

    const result = await receive(request, url, rest.startsWith('/') ? rest : `/${rest}`);
    if (result.kind === 'refused') {
      if (result.reason === 'method-not-allowed')
        response.setHeader('allow', listMethods(replyMode === 'async').join(', '));
      return sendRefusal(response, result);
    }
    if (replyMode === 'async') return sendReply(response, buildFixedReply(url, result.event));

    if (response.destroyed) return;
    const hangUp = new AbortController();
    response.once('close', () => response.writableEnded || hangUp.abort());
    const wait = { timeoutMs: url.syncTimeoutSeconds * 1000, signal: hangUp.signal };
    sendReply(response, await inbox.waitForReply(result.event, wait));
  }

  return (request, response, hint) =>
    void serve(request, response).catch((error) => {
      if (error instanceof ClientGone) return;
      hint(`a webhook could not be served: ${messageOf(error)}`);
      if (response.headersSent) response.destroy();
      else sendRefusal(response, refuse('inbox-full', describeFault(error), RETRY_SECONDS));
    });
}

function sendReply(response: ServerResponse, { status, headers, body }: Reply): void {
  response.statusCode = status;
  for (const [name, value] of headers) response.appendHeader(name, value);
  response.end(body);
}

function sendRefusal(response: ServerResponse, { reason, message, retryAfterSeconds }: IntakeRefusal): void {
  if (retryAfterSeconds) response.setHeader('retry-after', retryAfterSeconds);
  sendJSON(response, REFUSAL_STATUS[reason], JSON.stringify({ error: message }));
}
