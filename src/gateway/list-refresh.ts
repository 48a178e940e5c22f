// Short waits that let a grant's servers bring their lists up to date before the catalog is read.
import type { Grant } from '../access/grants/grant.js';
import type { Family } from '../mcp/protocol.js';
import { within } from '../platform/clock.js';
import type { GatewayContext } from './context.js';

const REFRESH_MS = 1000;

/** Asks the servers that may be behind to list again, and waits a moment for them. */
export async function refreshLists(context: GatewayContext, grant: Grant, family: Family): Promise<void> {
  const { catalog, clock } = context;
  await loadAccounts(context, grant);
  const reading = catalog
    .serversOf(grant)
    .flatMap(({ running }) => running?.upstream.freshen?.(family, grant.id) ?? []);
  if (reading.length > 0) await within(clock, REFRESH_MS, Promise.all(reading));
  await catalog.accepted(grant);
}

/** Loads the lists of the accounts that the grant's user has linked. */
export function loadAccounts({ catalog }: GatewayContext, grant: Grant): Promise<unknown> {
  return Promise.all(
    catalog.serversOf(grant).flatMap(({ accounts }) => accounts?.load(grant.id, grant.userID) ?? []),
  );
}

/** Waits for an entry that a server may be about to list, until `find` has it or the lists are up to date. */
export async function waitForLists(
  context: GatewayContext,
  grant: Grant,
  family: Family,
  find: () => unknown,
): Promise<void> {
  const { catalog } = context;
  let stopWatching = (): void => {};
  await new Promise((resolve, reject) => {
    stopWatching = catalog.watch(() => void (find() && resolve(undefined)));
    const upToDate = catalog.isSettled
      ? refreshLists(context, grant, family)
      : Promise.all([catalog.settled, loadAccounts(context, grant)]).then(() => catalog.accepted(grant));
    upToDate.then(resolve, reject);
  }).finally(() => stopWatching());
}
