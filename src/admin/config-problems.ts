// This module tells the dashboard which parts of the saved config the running gateway is not applying.
import type { Services } from '../auth/services.js';
import { listConfigProblems } from '../store/config-problems.js';

/** Lists the problems of this process and of every other replica, each once. */
export function listCurrentConfigProblems({ store, presence }: Services): Promise<string[]> {
  return listConfigProblems(store.db, [presence.id, ...presence.list()]);
}
