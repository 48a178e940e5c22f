// Closes a service's connection when its token has been revoked, or the token's user suspended.
import type { Database } from '../../store/store.js';
import { CLOSE } from './close-codes.js';
import type { ServiceLink } from './service-link.js';
import { listLiveTokenIDs } from './tunnel-store.js';

export const TOKEN_SUSPENDED = 'the admin who was shown its token is suspended';

/** Rejects if the store fails, and then leaves the link open. */
export async function closeIfRevoked(db: Database, name: string, link: ServiceLink): Promise<void> {
  const live = await listLiveTokenIDs(db, name);
  if (live.includes(link.tokenID)) {
    if (await isTokenSuspended(db, link.tokenID)) link.close(CLOSE.archived, TOKEN_SUSPENDED);
  } else if (live.length === 0 && !link.isRegistered)
    link.close(CLOSE.vanished, 'its tunnel was revoked before it registered');
  else link.close(CLOSE.revoked, 'its token was revoked');
}

/** Whoever has a token can stand in for its service, so it works only while its admin has access. */
export async function isTokenSuspended(db: Database, tokenID: string): Promise<boolean> {
  const user = await db
    .selectFrom('tunnelTokens')
    .innerJoin('user', 'user.id', 'tunnelTokens.userId')
    .select('suspension')
    .where('tunnelTokens.id', '=', tokenID)
    .executeTakeFirst();
  return Boolean(user?.suspension);
}
