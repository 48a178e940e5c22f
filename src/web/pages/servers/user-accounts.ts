// This module tells which servers each user signs in to for themselves.
import type { ServerCatalog } from '../../../gateway/catalog/server-catalog.js';
import { entryOf } from '../../shown-servers.js';

/** Whether each user signs in to this server for themselves. */
export function hasUserAccounts(section: ServerCatalog): boolean {
  const entry = entryOf(section);
  return 'account' in entry && entry.account === 'user';
}
