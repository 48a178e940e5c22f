// This module finds a user's earlier grants to the same app, whose permissions the consent page offers again and
// whose restrictions a new grant inherits.
import { findWebHost, fitsSetup, type GrantRow, type Setup } from '../../access/grants/grant.js';
import { inheritRestrictions, type Restrictions } from '../../access/grants/restrictions.js';
import type { Database } from '../../store/store.js';
import type { Services } from '../services.js';
import { findDocumentHost } from './client-documents.js';
import { type SignIn, setupOf } from './sign-ins.js';

/** Thousands of grants may share a client's name or id, so only the latest are read, and those with restrictions. */
const HISTORY_LENGTH = 100;

/** What the user's earlier grants mean for a sign-in. */
export interface GrantHistory {
  /** Whether this very registration has had a grant before. */
  readonly isKnown: boolean;
  /** Whether any app on the device could have sent this request, under an id that a document makes public. */
  readonly isAnyonesID: boolean;
  /** The grant whose permissions are offered again, whether or not it has ended. */
  readonly last: GrantRow | undefined;
  /** The look-alike grants in force whose codes reached the app, latest first. The new one can replace them. */
  readonly replaceable: readonly GrantRow[];
  /** The look-alike grants that have restrictions, whether or not they have ended. */
  readonly restricted: readonly GrantRow[];
  /** What the new grant takes over. */
  readonly inherited: Restrictions & { readonly label: string | null };
}

/**
 * A look-alike grant has the client's id, or its name and destination, since Codex and claude.ai register anew
 * each time. Restrictions come from every look-alike, because posing as another app gains nothing by them.
 * Permissions need proof that it is the same app: an id that is not public, or the same https host.
 */
export async function readGrantHistory(db: Database, setup: Setup, signIn: SignIn): Promise<GrantHistory> {
  const host = findWebHost(signIn.request.redirectURI);
  const isPublicID = findDocumentHost(signIn.clientID) !== undefined;
  const isSameID = (grant: GrantRow): boolean => grant.clientId === signIn.clientID;
  const isSameHost = (grant: GrantRow): boolean => findWebHost(grant.redirectUri ?? '') === host;
  const isSameRegistration = (grant: GrantRow): boolean => isSameID(grant) && !isPublicID;

  const lookAlikes = (await listCandidates(db, signIn)).filter(
    (grant) => grant.kind === 'oauth' && (isSameRegistration(grant) || isSameHost(grant)),
  );
  const fitting = lookAlikes.filter((grant) => fitsSetup(grant, setup));
  const last = fitting.find((grant) => isSameRegistration(grant) || host !== undefined);
  const restricted = lookAlikes.filter((grant) => grant.askRules !== '[]' || grant.callsPerMinute !== null);
  // A look-alike in force may be another device's, which its label tells apart.
  const labelled = last ?? (lookAlikes[0]?.endedAt === null ? undefined : lookAlikes[0]);
  return {
    isKnown: lookAlikes.some(isSameID),
    isAnyonesID: isPublicID && host === undefined,
    last,
    replaceable: fitting.filter((grant) => grant.endedAt === null && grant.redeemedAt !== null),
    restricted,
    inherited: { ...inheritRestrictions(restricted), label: labelled?.label ?? null },
  };
}

/** Reads the history for the consent page. The decision reads it again, inside its own transaction. */
export function previewGrantHistory(services: Services, signIn: SignIn): Promise<GrantHistory> {
  return readGrantHistory(services.store.db, setupOf(services, signIn), signIn);
}

/** An ended grant cannot be edited, so it passes its restrictions on only once. They could never be lifted otherwise. */
export async function clearPassedRestrictions(db: Database, { restricted }: GrantHistory): Promise<void> {
  for (const { id } of restricted) {
    await db
      .updateTable('grants')
      .set({ askRules: '[]', callsPerMinute: null })
      .where('id', '=', id)
      .where('endedAt', 'is not', null)
      .execute();
  }
}

/** The user's grants for the same path with the client's id or name, latest first. */
function listCandidates(db: Database, signIn: SignIn): Promise<GrantRow[]> {
  const sharing = (column: 'clientId' | 'name', value: string) =>
    db
      .selectFrom('grants')
      .select('id')
      .where((eb) => eb.and({ [column]: value, userId: signIn.userID, path: signIn.request.path ?? null }));
  const selections = [sharing('clientId', signIn.clientID), sharing('name', signIn.clientName)].flatMap(
    (grants) => [
      grants.orderBy('createdAt', 'desc').limit(HISTORY_LENGTH),
      grants.where((eb) => eb('askRules', '!=', '[]').or('callsPerMinute', 'is not', null)),
    ],
  );
  return db
    .selectFrom('grants')
    .selectAll()
    .where((eb) => eb.or(selections.map((ids) => eb('id', 'in', ids))))
    .orderBy('createdAt', 'desc')
    .execute();
}
