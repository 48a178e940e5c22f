import type { Section } from '../../gateway/section.js';
import { entryOf } from './shown-tunnels.js';

/** Whether each user signs in to this server for themselves. */
export function hasUserAccounts(section: Section): boolean {
  const entry = entryOf(section);
  return 'account' in entry && entry.account === 'user';
}
