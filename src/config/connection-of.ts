/** Keys that the catalog or the inbox applies, so that changing one leaves the server running. */
const CATALOG_KEYS = [
  'prefix',
  'formerPrefixes',
  'hide',
  'only',
  'roles',
  'itemRoles',
  'overrides',
  'timeoutMs',
  'ask',
  'pin',
  'entryDigest',
  'isLeaving',
  'identity',
  'settings',
];

/** The part of a server's config that its upstream is started from. */
export function connectionOf(entry: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !CATALOG_KEYS.includes(key)));
}
