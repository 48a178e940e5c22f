// Shows an event to a tool's caller, with its secrets hidden and its status in words.
import { isUtf8 } from 'node:buffer';
import { match } from 'ts-pattern';
import type { z } from 'zod';
import { hideSecrets } from '../../../platform/text.js';
import { listCredentials } from '../inbox/credentials.js';
import type { HeaderList, Policy, WebhookEvent } from '../inbox/model.js';
import { findProvider, joinHeaders } from './providers.js';
import type { EVENT } from './schemas.js';
import type { ToolCall } from './tool.js';
import { unknownEvent } from './tool-fault.js';

const MAX_BODY_CHARACTERS = 16_000;
const MASKED_NOTE =
  'Where a body repeats a credential or a webhook URL, that was replaced with *** here. The stored event is unchanged, and is what gets delivered and replayed.';

interface ShownBody {
  readonly text: string | null;
  readonly encoding?: 'base64';
  readonly note?: string | undefined;
}

/** Both tools give out the URL of any port, so hiding URLs from their callers would hide nothing. */
export function seesURLs({ mayCall }: ToolCall): boolean {
  return mayCall('create_webhook_url') || mayCall('proxy_callback_events');
}

/** Lists the secret parts of the URLs that the caller may not see. */
export async function listHiddenURLs(call: ToolCall): Promise<string[]> {
  if (seesURLs(call)) return [];
  const urls = await call.inbox.listURLs(call.userID);
  return urls.map(({ url }) => url.slice(url.lastIndexOf('/') + 1));
}

/** Returns an event as the caller may see it, and a function that shows another body of the same exchange. */
export async function viewEvent(
  call: ToolCall,
  eventID: string,
): Promise<{ event: z.output<typeof EVENT>; showBody(body: Buffer): ShownBody }> {
  const shown = await call.inbox.showEvent(call.userID, eventID);
  if (!shown) throw unknownEvent();
  const secrets = [...(await listHiddenURLs(call)), ...(await listCredentials(call.inbox, shown))].sort(
    (a, b) => b.length - a.length,
  );
  const showBody = (body: Buffer): ShownBody => toShownBody(body, secrets);
  const showHeaders = (headers: HeaderList): Record<string, string> =>
    Object.fromEntries([...joinHeaders(headers)].map(([name, value]) => [name, hideSecrets(value, secrets)]));
  const { request, answer } = shown;
  const requestBody = showBody(request.body);
  const responseBody = answer && showBody(answer.body);
  const url = shown.heldSince === null ? undefined : await call.inbox.findURL(call.userID, shown.channelID);
  const event = {
    id: shown.id,
    channelId: shown.channelID,
    method: shown.method,
    path: shown.path,
    requestHeaders: showHeaders(request.headers),
    requestBody: requestBody.text,
    requestBodyEncoding: requestBody.encoding,
    responseStatus: shown.responseStatus,
    responseHeaders: answer && showHeaders(answer.headers),
    responseBody: responseBody && (responseBody.text ?? ''),
    responseBodyEncoding: responseBody?.encoding,
    note: requestBody.note ?? responseBody?.note,
    latencyMs: shown.latencyMs,
    error: shown.error,
    receivedAt: new Date(shown.receivedAt).toISOString(),
    kind: shown.kind,
    replayOf: shown.replayOf,
    replayedByUserId: shown.kind === 'replay' ? shown.userID : null,
    deviceId: null,
    status: describeStatus(shown, url?.policy, call.clock.now()),
  };
  return { event, showBody };
}

/** Secrets are hidden first, because they could no longer be found after a cut or in base64. */
function toShownBody(body: Buffer, secrets: readonly string[]): ShownBody {
  if (body.length === 0) return { text: null };
  const cutNote = (length: number, unit: string): string => `\n… (cut; the whole body has ${length} ${unit})`;
  if (isUtf8(body)) {
    const whole = body.toString();
    const text = hideSecrets(whole, secrets);
    const note = text === whole ? undefined : MASKED_NOTE;
    if (text.length <= MAX_BODY_CHARACTERS) return { text, note };
    const start = text.slice(0, MAX_BODY_CHARACTERS).replace(/[\ud800-\udbff]$/, '');
    return { text: start + cutNote(whole.length, 'characters'), note };
  }
  const bytes = Buffer.from(hideSecrets(body.toString('latin1'), secrets), 'latin1');
  const maxBytes = (MAX_BODY_CHARACTERS / 4) * 3;
  const cut = bytes.length > maxBytes ? cutNote(body.length, 'bytes') : '';
  const note = bytes.equals(body) ? undefined : MASKED_NOTE;
  return { text: bytes.toString('base64', 0, maxBytes) + cut, encoding: 'base64', note };
}

const TOLERANCE_MS = 300_000;
const ELEVENLABS_TOLERANCE_MS = 1_800_000;

/** `answered 200`, or text that starts `pending:`, `failed:` or `skipped:`. */
function describeStatus(event: WebhookEvent, policy: Policy | undefined, now: number): string {
  const status = match(event.state)
    .with('answered', () => `answered ${event.responseStatus}`)
    .with('failed', () => `failed: ${event.error ?? 'the handler gave no answer'}`)
    .with('skipped', () => 'skipped: it will not be delivered')
    .with('pending', () => `pending: ${explainPending(event, policy)}`)
    .exhaustive();
  const lateness = event.state === 'skipped' ? undefined : describeLateness(event, now);
  return lateness === undefined ? status : `${status} (${lateness})`;
}

function explainPending(
  { heldSince, responseStatus, error, attempts }: WebhookEvent,
  policy: Policy | undefined,
): string {
  if (heldSince === null) return error ?? 'waiting for delivery or for the answer';
  const cause = responseStatus ? `was answered ${responseStatus}` : `failed (${error})`;
  const limit = policy === 'retry_until_2xx' ? 'until a 2xx or skip_event' : 'for up to 5 minutes in all';
  return `held, since attempt ${attempts} ${cause}. It is tried again ${limit}, and later events of its key wait`;
}

function describeLateness(
  { request, state, receivedAt, deliveredAt }: WebhookEvent,
  now: number,
): string | undefined {
  const provider = findProvider(request.headers);
  // These providers' signatures hold no time.
  if (provider === 'github' || provider === 'vapi') return undefined;
  const signedAt = findSigningTime(request.headers);
  const age = (state === 'pending' ? now : (deliveredAt ?? receivedAt)) - (signedAt ?? receivedAt);
  if (age <= (provider === 'elevenlabs' ? ELEVENLABS_TOLERANCE_MS : TOLERANCE_MS)) return undefined;
  const [origin, signature] = signedAt === undefined ? ['received', 'any'] : ['signed', 'its'];
  return `late: ${Math.floor(age / 60_000)} min after it was ${origin}, so ${signature} signature may have expired; a replay with provider signs it afresh`;
}

/** A replay that was not signed afresh is as old as its original. */
function findSigningTime(headers: HeaderList): number | undefined {
  const joined = joinHeaders(headers);
  const signature = joined.get('stripe-signature') ?? joined.get('elevenlabs-signature') ?? '';
  const seconds = /(?:^|,)t=(\d+)/.exec(signature)?.[1] ?? joined.get('webhook-timestamp') ?? '';
  return /^\d{1,11}$/.test(seconds) ? Number(seconds) * 1000 : undefined;
}
