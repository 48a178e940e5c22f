// Consent settles a sign-in. Approving one creates the grant and its authorization code in one transaction.
import { insertGrant, revokeGrantIn } from '../../access/grants/grant-store.js';
import { formatRule, type Rule } from '../../access/grants/rules.js';
import { findUser } from '../../access/users/user-store.js';
import { recordEvent } from '../../audit/entries.js';
import { createID } from '../../platform/secrets.js';
import { quote } from '../../platform/text.js';
import { OWNER_ID } from '../../store/tables.js';
import type { Services } from '../services.js';
import { hashCode } from './authorization-code.js';
import { clearPassedRestrictions, type GrantHistory, readGrantHistory } from './grant-history.js';
import { buildErrorRedirect } from './redirect-uris.js';
import { describeDestination, endSignIn, issuerOf, type SignIn, setupOf, withSignIn } from './sign-ins.js';

export type Decision = { readonly kind: 'deny' } | Consent;

interface Consent {
  readonly kind: 'approve';
  readonly rules: readonly Rule[];
  readonly search: boolean;
  readonly verifyOnDevice: boolean;
  /** These are the ids of the grants to revoke. Any that the history does not list as replaceable is ignored. */
  readonly replaces: readonly string[];
  /** Runs in the approval's transaction, and throws to refuse it. */
  readonly check: (history: GrantHistory) => void;
}

/** Settles a sign-in and returns where to send the browser, unless it was settled before or is now another user's. */
export function decideSignIn(
  services: Services,
  { id, userID }: SignIn,
  decision: Decision,
): Promise<string | undefined> {
  return withSignIn(services, id, async (signIn) => {
    if (signIn?.userID !== userID) return undefined;
    if (decision.kind === 'approve') return approve(services, signIn, decision);
    await deny(services, signIn);
    return buildErrorRedirect(signIn.request, issuerOf(services, signIn), {
      error: 'access_denied',
      message: 'The user denied access.',
    });
  });
}

function deny({ store, clock }: Services, signIn: SignIn): Promise<void> {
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
  services: Services,
  signIn: SignIn,
  { rules, search, verifyOnDevice, replaces, check }: Consent,
): Promise<string | undefined> {
  const { store, clock, output } = services;
  const setup = setupOf(services, signIn);
  const issuer = issuerOf(services, signIn);
  const { request } = signIn;
  const id = createID(6);
  const betterAuth = await services.loadBetterAuth();
  const returnTo = await store.transact(async (change) => {
    const { db } = change;
    if (!(await findUser(db, signIn.userID))) return undefined;
    const history = await readGrantHistory(db, setup, signIn);
    check(history);
    const { askRules, callsPerMinute, label } = history.inherited;
    const replaced = history.replaceable.filter((grant) => replaces.includes(grant.id));
    const { code, location } = await betterAuth.issueCode(db, { ...request, ...signIn, issuer, grantID: id });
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
      askRules: JSON.stringify(askRules),
      callsPerMinute,
      label: label ?? replaced.find((grant) => grant.label !== null)?.label ?? null,
      verifyOnDevice: Number(verifyOnDevice),
      search: Number(search),
      clientId: signIn.clientID,
      redirectUri: request.redirectURI,
      path: request.path ?? null,
      codeHash: hashCode(code, request.codeChallenge),
      createdAt: clock.now(),
      ...setup,
    });
    for (const grant of replaced) await revokeGrantIn(change, grant.id, 'replaced', clock.now());
    await clearPassedRestrictions(db, history);
    return location;
  });
  if (returnTo === undefined) return undefined;
  const whose = signIn.userID === OWNER_ID ? '' : ` of ${signIn.userID}`;
  output.warn(
    `grant ${id}${whose} lets ${quote(signIn.clientName)} use ${rules.map(formatRule).join(', ') || 'nothing'}${search ? ', in search mode' : ''}`,
  );
  return returnTo;
}
