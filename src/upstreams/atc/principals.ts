// The names under which the atc daemon knows the gateway's callers.
import { OWNER_ID } from '../../store/tables.js';
import type { Caller } from '../upstream.js';

/** The name under which the daemon decides what a caller reaches. A local caller is the owner, and has none. */
export function resolvePrincipal(
  principals: ReadonlyMap<string, string>,
  caller: Caller,
  userID: string,
): string | undefined {
  return caller.kind === 'local' ? undefined : qualify(nameCaller(principals, caller), userID);
}

/**
 * Puts the name of any user but the owner in front. Nothing of the owner's starts this way, since client ids are
 * ours or https URLs and a token's name has no colon, and a user's name ends at the first slash.
 */
export function qualify(name: string, userID: string): string {
  return userID === OWNER_ID ? name : `user:${userID}/${name}`;
}

/**
 * A client chooses its own redirect host, and `https://deploy/` or `https://token:8443/` must not earn it a
 * token's principal. A token's name never has a dot, so only a key with one can match a host.
 */
function nameCaller(
  principals: ReadonlyMap<string, string>,
  caller: Exclude<Caller, { kind: 'local' }>,
): string {
  if (caller.kind === 'agent') {
    const own = `token:${caller.name}`;
    return principals.get(own) ?? principals.get(caller.name) ?? own;
  }
  for (const [key, principal] of principals) {
    if (key.includes('.') && key.toLowerCase() === caller.redirectHost) return principal;
  }
  return caller.clientID;
}
