// A table is an object of the config file, as the JSON and TOML parsers return it.

/** A table is a Map, because a plain object would reorder keys that look like numbers, and mishandle `__proto__`. */
export type Table = ReadonlyMap<string, unknown>;

export type KeyPath = readonly PropertyKey[];

export function isTable(value: unknown): value is Table {
  return value instanceof Map;
}

export function findValue(root: unknown, path: readonly string[]): unknown {
  return path.reduce((value, key) => (isTable(value) ? value.get(key) : undefined), root) ?? undefined;
}

/** Returns a copy in which every string is changed, at any depth. Keys stay as they are. */
export function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (isTable(value)) return new Map([...value].map(([key, item]) => [key, mapStrings(item, change)]));
  return typeof value === 'string' ? change(value) : value;
}

/** Returns a copy made of plain objects, for a serializer. */
export function toPlain(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toPlain);
  return isTable(value) ? Object.fromEntries([...value].map(([key, item]) => [key, toPlain(item)])) : value;
}

/** Returns JSON that is the same in whatever order the keys of a config's tables and objects were written. */
export function toSortedJSON(value: unknown): string {
  return JSON.stringify(value, (_key, item) => {
    if (typeof item === 'bigint') return String(item);
    if (typeof item !== 'object' || item === null || Array.isArray(item)) return item;
    const entries = item instanceof Map ? [...item] : Object.entries(item);
    return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
