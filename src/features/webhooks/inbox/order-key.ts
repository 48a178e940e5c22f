// Reads an event's ordering key and its type from its headers and body.
import { type RawJSON, readString } from '../../../mcp/raw-json.js';
import { JSONError, splitArray, splitObject } from '../../../mcp/scan-json.js';
import { digest } from '../../../platform/secrets.js';
import { findHeader } from './headers.js';
import type { Message } from './model.js';

/** Where a key is looked for. A bare name is both: a header if the event has one, or else a member of the body. */
interface OrderBy {
  readonly header: string | undefined;
  readonly steps: readonly string[] | undefined;
}

const MAX_KEY_LENGTH = 200;
const MAX_TYPE_LENGTH = 80;
/** The type is only a label, and not worth reading a large body for. */
const MAX_TYPED_BYTES = 256 * 1024;
const TYPE_PATHS = [['type'], ['event'], ['message', 'type']];

/** Returns undefined for text that names neither a header nor a JSON path. */
export function parseOrderBy(text: string): OrderBy | undefined {
  const header = /^header: ?([\w.-]+)$/i.exec(text)?.[1];
  if (header) return { header: header.toLowerCase(), steps: undefined };
  if (/^[\w-]+$/.test(text)) return { header: text.toLowerCase(), steps: [text] };
  const path = text.replace(/^(?:json:)?(?:\$\.?)?/, '');
  const isPath = /^(?:[^\s.[\]*:/$]+|\[\d+\])(?:\.[^\s.[\]*]+|\[\d+\])*$/.test(path);
  return isPath ? { header: undefined, steps: path.split(/[.[\]]+/).filter(Boolean) } : undefined;
}

/** Events that lack the key share the empty one, and so keep their order among themselves. */
export function findOrderKey(orderBy: string | null, { headers, body }: Message): string {
  const { header, steps } = (orderBy !== null && parseOrderBy(orderBy)) || {};
  const key = (header && findHeader(headers, header)) ?? (steps && findScalar(body.toString(), steps)) ?? '';
  return key.length > MAX_KEY_LENGTH ? `${key.slice(0, 100)}…${digest(key)}` : key;
}

export function findEventType({ headers, body }: Message): string | null {
  let type = findHeader(headers, 'x-github-event');
  if (type === undefined && body.length <= MAX_TYPED_BYTES) {
    const text = body.toString();
    for (const steps of TYPE_PATHS) type ??= findScalar(text, steps);
  }
  return type?.slice(0, MAX_TYPE_LENGTH) || null;
}

/** The text is scanned and not parsed, so that a long numeric id keeps its digits. */
function findScalar(text: string, steps: readonly string[]): string | undefined {
  let value: RawJSON | undefined = text.trim();
  try {
    for (const step of steps) {
      if (value?.[0] === '{') value = splitObject(value).get(step);
      else if (value?.[0] === '[') value = splitArray(value)[Number(step)];
      else return undefined;
    }
  } catch (error) {
    if (error instanceof JSONError) return undefined;
    throw error;
  }
  return value === undefined || /^[[{n]/.test(value) ? undefined : (readString(value) ?? value);
}
