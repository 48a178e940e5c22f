import { recordEvent } from '../audit/entries.js';
import { findWebHost, fitsSetup, type GrantRow } from '../grants/grant.js';
import { endGrantIn, insertGrant } from '../grants/grant-store.js';
import { formatRule, type Rule } from '../grants/rules.js';
import { createID } from '../platform/secrets.js';
import { quote } from '../platform/text.js';
import { OWNER_ID } from '../store/tables.js';
import { findUser } from '../users/user-store.js';
import type { AuthContext } from './context.js';
import { hashCode } from './hash-code.js';
import { findDocumentHost } from './read-client-document.js';
import { buildErrorRedirect } from './redirect-uri.js';
import { describeDestination, endSignIn, type SignIn, withSignIn } from './sign-ins.js';

/** How many of a client's latest grants are looked at. Thousands may share its name or id. */
const HISTORY_LENGTH = 100;

export interface History {
  /** Whether this very registration has had a grant before. */
  readonly isKnown: boolean;
  /** Whether any app on the device could have sent this request, under an id that a document makes public. */
  readonly isAnyonesID: boolean;
  /** The grant whose rules are offered again, whether or not it has ended. */
  readonly last: GrantRow | undefined;
  /** The grants in force whose codes reached the app, latest first. The new one can replace one of them. */
  readonly replaceable: readonly GrantRow[];
}

/**
 * A client returns under its id or, since claude.ai registers anew each time, under the same name and https
 * host. A name alone proves nothing, so an app on the device must return under its id. A document's id is
 * public and shared by every installation, so under it only the same https host counts as a return.
 */
export async function findHistory({ store, setup }: AuthContext, signIn: SignIn): Promise<History> {
  const host = findWebHost(signIn.request.redirectURI);
  const latest = (column: 'clientId' | 'name', value: string) =>
    store.db
      .selectFrom('grants')
      .select('id')
      .where(column, '=', value)
      .where('userId', '=', signIn.userID)
      .orderBy('createdAt', 'desc')
      .limit(HISTORY_LENGTH);
  const candidates = await store.db
    .selectFrom('grants')
    .selectAll()
    .where((eb) =>
      eb.or([
        eb('id', 'in', latest('clientId', signIn.clientID)),
        eb('id', 'in', latest('name', signIn.clientName)),
      ]),
    )
    .orderBy('createdAt', 'desc')
    .execute();
  const isShared = findDocumentHost(signIn.clientID) !== undefined;
  const isSameID = (grant: GrantRow): boolean => grant.clientId === signIn.clientID;
  const isSameHost = (grant: GrantRow): boolean => findWebHost(grant.redirectUri ?? '') === host;
  const earlier = candidates.filter(
    (grant) => fitsSetup(grant, setup) && ((isSameID(grant) && !isShared) || (host && isSameHost(grant))),
  );
  return {
    isKnown: candidates.some((grant) => isSameID(grant) && (!isShared || isSameHost(grant))),
    isAnyonesID: isShared && host === undefined,
    last: earlier[0],
    replaceable: earlier.filter((grant) => grant.endedAt === null && grant.redeemedAt !== null),
  };
}

export type Decision = { readonly kind: 'deny' } | Approval;

interface Approval {
  readonly kind: 'approve';
  readonly rules: readonly Rule[];
  readonly search: boolean;
  readonly replaces: string | undefined;
}

/** Settles a sign-in and says where to send the browser. Undefined if it was settled, or has changed hands. */
export function decide(
  context: AuthContext,
  { id, userID }: SignIn,
  decision: Decision,
): Promise<string | undefined> {
  return withSignIn(context, id, async (signIn) => {
    if (signIn?.userID !== userID) return undefined;
    if (decision.kind === 'approve') return approve(context, signIn, decision);
    await deny(context, signIn);
    return buildErrorRedirect(signIn.request, context.site.origin, {
      error: 'access_denied',
      message: 'The user denied access.',
    });
  });
}

function deny({ store, clock }: AuthContext, signIn: SignIn): Promise<void> {
  return store.db.transaction().execute(async (db) => {
    await endSignIn(db, signIn.id);
    await recordEvent(db, clock.now(), {
      kind: 'grant',
      outcome: 'denied',
      userId: signIn.userID,
      client: signIn.clientName,
      detail: `returning to ${describeDestination(signIn.request.redirectURI)}`,
    });
  });
}

async function approve(
  context: AuthContext,
  signIn: SignIn,
  { rules, search, replaces }: Approval,
): Promise<string | undefined> {
  const { store, setup, clock, output } = context;
  const { request } = signIn;
  const id = createID(6);
  const provider = await context.provider();
  const returnTo = await store.transact(async (change) => {
    const { db } = change;
    if (!(await findUser(db, signIn.userID))) return undefined;
    const { code, location } = await provider.issueCode(db, { ...request, ...signIn, grantID: id });
    await db
      .updateTable('oauthClient')
      .set({ wasApproved: 1 })
      .where('clientId', '=', signIn.clientID)
      .execute();
    await endSignIn(db, signIn.id);
    await insertGrant(db, {
      id,
      userId: signIn.userID,
      kind: 'oauth',
      name: signIn.clientName,
      rules: JSON.stringify(rules),
      search: Number(search),
      clientId: signIn.clientID,
      redirectUri: request.redirectURI,
      codeHash: hashCode(code, request.codeChallenge),
      createdAt: clock.now(),
      ...setup,
    });
    if (replaces) await endGrantIn(change, replaces, 'replaced', clock.now());
    return location;
  });
  if (returnTo === undefined) return undefined;
  const whose = signIn.userID === OWNER_ID ? '' : ` of ${signIn.userID}`;
  output.warn(
    `grant ${id}${whose} lets ${quote(signIn.clientName)} use ${rules.map(formatRule).join(', ') || 'nothing'}${search ? ', in search mode' : ''}`,
  );
  return returnTo;
}
