// Replaces the strings at known places in raw JSON, and leaves the rest as it was spelled.
import { isRawObject, type RawJSON, readString, writeObject } from './raw-json.js';
import { splitArray, splitObject } from './scan-json.js';

/** `true` is a string itself. An object names the members that hold some, and applies to each item of a list. */
export type Places = true | { readonly [key: string]: Places };

/** Returns the very same text if no string changes. */
export function rewriteStrings(raw: RawJSON, places: Places, change: (text: string) => string): RawJSON {
  if (places === true) {
    const text = readString(raw);
    const changed = text && change(text);
    return changed === text ? raw : JSON.stringify(changed);
  }
  if (raw[0] === '[') {
    const items = splitArray(raw);
    const changed = items.map((item) => (isRawObject(item) ? rewriteStrings(item, places, change) : item));
    return changed.every((item, at) => item === items[at]) ? raw : `[${changed.join(',')}]`;
  }
  if (!isRawObject(raw)) return raw;
  const members = splitObject(raw);
  let hasChanged = false;
  for (const [key, within] of Object.entries(places)) {
    const value = members.get(key);
    const changed = value && rewriteStrings(value, within, change);
    if (changed === undefined || changed === value) continue;
    members.set(key, changed);
    hasChanged = true;
  }
  return hasChanged ? writeObject(members) : raw;
}
