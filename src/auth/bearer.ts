// The bearer check turns the token of a request into the grant behind it. It reads one row by the token's hash,
// which it caches only while nothing in the store changes, so a revocation holds from the next request on.

import { LRUCache } from 'lru-cache';
import { type Grant, toGrant } from '../access/grants/grant.js';
import type { GrantScope } from '../access/grants/grant-scope.js';
import { explainSuspension } from '../access/users/suspension.js';
import { ERROR } from '../mcp/protocol.js';
import { Refusal } from '../mcp/refusal.js';
import type { Clock } from '../platform/clock.js';
import { digest } from '../platform/secrets.js';
import type { Store } from '../store/store.js';
import { prepareTokenLookup } from './token-lookup.js';

/**
 * Finds no grant for a token that is unknown, expired or revoked. It rejects with a Refusal if the token's user is
 * suspended, and with the store's error if that cannot be read.
 */
export type BearerCheck = (token: string) => Promise<Grant | undefined>;

interface CachedGrant {
  readonly grant: Grant;
  readonly expiresAt: number;
  /** The store's revision before the grant was read. Every commit changes it. */
  readonly revision: number;
}

export function createBearerCheck(store: Store, scope: GrantScope, clock: Clock): BearerCheck {
  const findUnrevokedGrant = prepareTokenLookup(store);
  const cache = new LRUCache<string, CachedGrant>({ max: 20_000 });
  let nextRevision: Promise<number> | undefined;

  async function checkBearer(token: string): Promise<Grant | undefined> {
    const revision = await readRevision();
    const cached = cache.get(token);
    const found = cached?.revision === revision ? cached : await readGrant(token, revision);
    return found && found.expiresAt > clock.now() ? found.grant : undefined;
  }

  async function readGrant(token: string, revision: number): Promise<CachedGrant | undefined> {
    const row = await findUnrevokedGrant(token, digest(token));
    // A token that was created while no gateway ran is bound to the first gateway that sees it.
    if (row?.commandLine === null && scope.adoptUnbound) {
      await scope.adoptUnbound();
      return readGrant(token, revision);
    }
    // A gateway honours only the grants that were given for its public URL and for the command after `serve --`,
    // if it has one. A private gateway honours only its own client's grant.
    if (!row || !scope.includes(row)) return undefined;
    if (row.suspension) {
      // A 401 sends the person to sign in, which is no help if the identity provider could not be reached.
      const status = row.suspension === 'unconfirmed' ? 503 : 401;
      throw new Refusal(status, ERROR.invalidRequest, explainSuspension(row.userId, row.suspension));
    }
    const found = { grant: toGrant(row), expiresAt: row.expiresAt, revision };
    cache.set(token, found);
    return found;
  }

  // Requests that arrive in one turn of the event loop share a reading. It is taken after the last of them has
  // arrived, so it still shows every revocation that came before any of them.
  function readRevision(): Promise<number> {
    nextRevision ??= new Promise((resolve) => {
      setImmediate(() => {
        nextRevision = undefined;
        resolve(store.revision());
      });
    });
    return nextRevision;
  }

  return checkBearer;
}
