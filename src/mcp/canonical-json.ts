// This module gives a JSON value one spelling, so that two copies of it can be compared.
import type { RawJSON } from './raw-json.js';
import { splitArray, splitObject } from './scan-json.js';

/** Each level scans its text again, so below this one the spelling has to stay the same too. */
const MAX_DEPTH = 8;

/** A client may write a value again in another order or spacing. Numbers stay as they are spelled. */
export function canonicalize(raw: RawJSON, depth = 0): string {
  if (raw[0] === '"') return JSON.stringify(JSON.parse(raw));
  if (depth > MAX_DEPTH) return raw;
  if (raw[0] === '[') return `[${splitArray(raw).map((item) => canonicalize(item, depth + 1))}]`;
  if (raw[0] !== '{') return raw;
  return `{${[...splitObject(raw)].map(([key, value]) => `${JSON.stringify(key)}:${canonicalize(value, depth + 1)}`).sort()}}`;
}
