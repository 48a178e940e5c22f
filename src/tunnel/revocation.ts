import type { Database } from '../store/store.js';
import { CLOSE } from './close-codes.js';
import type { ServiceLink } from './service-link.js';
import { listLiveTokenIDs } from './tunnel-store.js';

/** Rejects if the store fails, and then leaves the link open. */
export async function closeIfRevoked(db: Database, name: string, link: ServiceLink): Promise<void> {
  const live = await listLiveTokenIDs(db, name);
  if (live.includes(link.tokenID)) return;
  if (live.length === 0 && !link.isRegistered)
    link.close(CLOSE.vanished, 'its tunnel was revoked before it registered');
  else link.close(CLOSE.revoked, 'its token was revoked');
}
