// This module tells which servers each user signs in to for themselves.
import { entryOf } from '../../../features/tunnel/pages/shown-tunnels.js';
import type { ServerCatalog } from '../../../gateway/catalog/server-catalog.js';

/** Whether each user signs in to this server for themselves. */
export function hasUserAccounts(section: ServerCatalog): boolean {
  const entry = entryOf(section);
  return 'account' in entry && entry.account === 'user';
}
