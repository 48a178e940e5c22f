// The tool result that a REST API's response becomes.
import { isUtf8 } from 'node:buffer';
import { STATUS_CODES } from 'node:http';
import { TextDecoder } from 'node:util';
import type { RawJSON } from '../../../mcp/raw-json.js';
import type { Answer } from '../../../mcp/request.js';
import { JSONError, splitArray } from '../../../mcp/scan-json.js';
import type { CappedBody } from '../../../platform/capped-body.js';
import { type Headers, UndecodableBody } from '../../../platform/http-response.js';
import type { SecretMask } from '../../secret-mask.js';
import { type TransportFailure, transportFailure } from '../../upstream.js';
import type { Sent } from './sender.js';

/** The kinds that models take. A client would fail on any other. */
const IMAGE = /^image\/(png|jpeg|gif|webp)$/;
/** An image costs a model few tokens whatever its bytes, and is useless when cut. */
const MAX_IMAGE_BYTES = 3 * 1024 * 1024;
const TEXT = /^text\/|[/+.-](json|xml|yaml|ndjson|javascript|urlencoded)$/;
const SHOWN_HEADER =
  /^(link|location|retry-after|etag|content-range)$|(^|-)(total|count|pages?|pagination|perpage|pagecount|next|cursor|continuation|hasmore|more|offset)(-|$)/;
/** They matter where there is no body to speak for itself, or the call has failed. */
const SHOWN_IF_EMPTY = /^(content-(type|length)|last-modified|allow)$/;
const SHOWN_IF_FAILED = /^(x-)?rate-?limit|^allow$/;
const MAX_HEADER_LENGTH = 2000;
const MASKED_NOTE =
  'The gateway altered this answer: where it repeated a credential of this server, that was replaced with a marker such as [secret:NAME]. Do not send such a value back as data.';

interface Rendering {
  readonly maxAnswerBytes: number;
  readonly mask: SecretMask;
  /** Names a binary answer. */
  readonly uri: string;
}

interface Shown {
  readonly text?: string;
  readonly block?: object;
  readonly structured?: RawJSON | undefined;
  readonly note?: string;
  readonly isMasked?: boolean;
}

/** The body comes first and alone, so that it can be parsed. The status, headers and notes follow in a block of their own. */
export async function renderAnswer(sent: Sent, rendering: Rendering): Promise<Answer | TransportFailure> {
  const { statusCode: status, headers } = sent.response;
  const { mask, maxAnswerBytes } = rendering;
  const contentType = String(headers['content-type'] ?? '').toLowerCase();
  const type = /^[\w.+-]+\/[\w.+-]+/.exec(contentType)?.[0] ?? 'application/octet-stream';
  const limit = IMAGE.test(type) ? Math.max(maxAnswerBytes, MAX_IMAGE_BYTES) : maxAnswerBytes;
  const body = await sent.response
    .readCapped(limit + mask.reach)
    .catch((error) => explainBrokenBody(error, status));
  if ('kind' in body) return body;

  const isEmpty = body.bytes.length === 0;
  const isFailure = status >= 300 && status !== 304 && !(status === 303 && sent.unfollowed);
  const charset = /charset="?([\w-]+)/.exec(contentType)?.[1];
  const ofBody = isFailure ? rendering : { ...rendering, mask: mask.forResults };
  let shown: Shown = {};
  if (!isEmpty && isText(type, charset, body)) shown = showText(body, type, charset, ofBody);
  else if (!isEmpty) shown = showBinary(body, type, limit, ofBody);

  const statusLine = `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  const lines = listHeaders(headers, isEmpty && status === 200, isFailure);
  const shownLines = lines.map((line) => mask.hide(line, MAX_HEADER_LENGTH));
  const isMasked =
    shown.isMasked || lines.some((line, place) => line.slice(0, MAX_HEADER_LENGTH) !== shownLines[place]);
  const notes = [
    ...shownLines,
    isMasked && MASKED_NOTE,
    sent.unfollowed && `The redirect was not followed: ${sent.unfollowed}.`,
    sent.isAfterWrite &&
      'The API took the call and pointed to another page. This is the answer of that page.',
    status === 401 &&
      'The gateway\'s operator must check the "credentials", "headers" or "oauth" of this server.',
    shown.note,
  ].filter(Boolean);
  const text = (...lines: unknown[]): object => ({ type: 'text', text: lines.filter(Boolean).join('\n') });

  const result = new Map<string, RawJSON>();
  // This tells programs that read only the structured content.
  if (isMasked) result.set('_meta', '{"gatehouse/masked":true}');
  if (isFailure) {
    const content = [text(statusLine, shown.text), ...(notes.length > 0 ? [text(...notes)] : [])];
    return {
      kind: 'complete',
      result: result.set('content', JSON.stringify(content)).set('isError', 'true'),
    };
  }
  const main = shown.block ?? (shown.text ? text(shown.text) : undefined);
  const needsStatus = !main || notes.length > 0 || status > 201;
  result.set('content', JSON.stringify([main, needsStatus && text(statusLine, ...notes)].filter(Boolean)));
  if (shown.structured) result.set('structuredContent', shown.structured);
  return { kind: 'complete', result };
}

function explainBrokenBody(error: unknown, status: number): TransportFailure {
  const answered = `the API answered HTTP ${status}, but`;
  return error instanceof UndecodableBody
    ? transportFailure('bad_reply', `${answered} ${error.message}`)
    : transportFailure('unavailable', `${answered} the connection broke before the end of the body`);
}

/** Files are often served as `application/octet-stream`, whatever they hold. */
function isText(type: string, charset: string | undefined, { bytes, isCut }: CappedBody): boolean {
  if (TEXT.test(type)) return true;
  if (/^(image|audio|video)\/|\/pdf$/.test(type)) return false;
  if (charset?.startsWith('utf-16')) return true;
  const hasControl = bytes.some((byte) => byte < 9 || (byte > 13 && byte < 27));
  const ends = isCut ? [0, 1, 2, 3] : [0];
  return !hasControl && ends.some((spare) => isUtf8(bytes.subarray(0, bytes.length - spare)));
}

function showText(body: CappedBody, type: string, charset: string | undefined, rendering: Rendering): Shown {
  const { maxAnswerBytes, mask } = rendering;
  const whole = createDecoder(charset).decode(body.bytes, { stream: body.isCut });
  if (!body.isCut && body.bytes.length <= maxAnswerBytes) {
    const text = mask.hide(whole);
    return {
      text,
      isMasked: text !== whole,
      structured: /json$/.test(type) ? toStructured(text) : undefined,
    };
  }
  // It is decoded as a stream, so that a character that the cut splits is left out.
  const kept = createDecoder(charset).decode(body.bytes.subarray(0, maxAnswerBytes), { stream: true });
  const text = mask.hide(whole, kept.length);
  return {
    text,
    isMasked: text !== whole.slice(0, kept.length),
    note: `The answer was cut after ${maxAnswerBytes} bytes (maxAnswerBytes). Ask for less, with a filter or a smaller page.`,
  };
}

function createDecoder(charset: string | undefined): TextDecoder {
  try {
    return new TextDecoder(charset);
  } catch {
    return new TextDecoder();
  }
}

/** Structured content must be an object, so any other value goes under `result`. */
function toStructured(text: string): RawJSON | undefined {
  try {
    const [value, ...others] = splitArray(`[${text}]`, { maxDepth: 200, uniqueKeys: false });
    if (value === undefined || others.length > 0) return undefined;
    return value[0] === '{' ? value : `{"result":${value}}`;
  } catch (error) {
    if (error instanceof JSONError) return undefined;
    throw error;
  }
}

function showBinary(
  { bytes, isCut }: CappedBody,
  mimeType: string,
  limit: number,
  { mask, uri }: Rendering,
): Shown {
  const leftOut = `The answer (${mask.hide(mimeType)}) is left out, since it`;
  if (isCut || bytes.length > limit)
    return { note: `${leftOut} is over ${limit} bytes (maxAnswerBytes) and would be of no use if cut.` };
  if (mask.isIn(bytes)) return { note: `${leftOut} holds a secret of the gateway's config.` };
  const data = bytes.toString('base64');
  if (IMAGE.test(mimeType)) return { block: { type: 'image', data, mimeType } };
  return {
    block: { type: 'resource', resource: { uri, mimeType, blob: data } },
    note: `The answer is ${bytes.length} bytes of ${mimeType}.`,
  };
}

function listHeaders(headers: Headers, isEmpty: boolean, isFailure: boolean): string[] {
  const isShown = (name: string): boolean =>
    SHOWN_HEADER.test(name) ||
    (isEmpty && SHOWN_IF_EMPTY.test(name)) ||
    (isFailure && SHOWN_IF_FAILED.test(name));
  return Object.entries(headers)
    .filter(([name]) => isShown(name))
    .map(([name, value]) => `${name}: ${[value].flat().join(', ')}`);
}
