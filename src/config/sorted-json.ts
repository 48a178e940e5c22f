/** JSON that is the same in whatever order the keys of a config's tables and objects were written. */
export function toSortedJSON(value: unknown): string {
  return JSON.stringify(value, (_key, item) => {
    if (typeof item === 'bigint') return String(item);
    if (typeof item !== 'object' || item === null || Array.isArray(item)) return item;
    const entries = item instanceof Map ? [...item] : Object.entries(item);
    return Object.fromEntries(entries.sort(([a], [b]) => (a < b ? -1 : 1)));
  });
}
