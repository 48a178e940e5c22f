import { isUtf8 } from 'node:buffer';
import type { z } from 'zod';
import { hideSecrets } from '../../../platform/text.js';
import { listCredentials } from '../list-credentials.js';
import type { HeaderList } from '../model.js';
import { describeStatus } from './describe-status.js';
import { joinHeaders } from './read-headers.js';
import type { EVENT } from './schemas.js';
import type { ToolCall } from './tool.js';
import { unknownEvent } from './tool-fault.js';

const MAX_BODY_CHARACTERS = 16_000;
const MASKED_NOTE =
  'Where a body repeats a credential or a webhook URL, that was replaced with *** here. The stored event is unchanged, and is what gets delivered and replayed.';

export interface ShownBody {
  readonly text: string | null;
  readonly encoding?: 'base64';
  readonly note?: string | undefined;
}

/** Both tools give out the URL of any port, so hiding URLs from their callers would hide nothing. */
export function seesURLs({ mayCall }: ToolCall): boolean {
  return mayCall('create_webhook_url') || mayCall('proxy_callback_events');
}

/** The secret parts of those URLs that the caller may not see. */
export async function listHiddenURLs(call: ToolCall): Promise<string[]> {
  if (seesURLs(call)) return [];
  const urls = await call.inbox.listURLs(call.userID);
  return urls.map(({ url }) => url.slice(url.lastIndexOf('/') + 1));
}

/** An event as the caller may see it, and the means to show another body of its exchange. */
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

/** Secrets go first, since a cut or base64 would leave one that can no longer be found. */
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
