// This module has the identity provider confirm each user every hour, by their refresh token.
import { setSuspension } from '../../access/users/suspension.js';
import { requireUser } from '../../access/users/user-store.js';
import type { Services } from '../../auth/services.js';
import type { SSOConfig } from '../../config/sso.js';
import type { Database } from '../../store/store.js';
import { type Confirmation, confirmUser, findSuspension, isOverdue, REFRESH_MS } from './confirmations.js';
import type { Discovery } from './discovery.js';
import { ProviderFault } from './provider-client.js';

const RETRY_MS = 5 * 60_000;

/** The errors that are about the person. Any other is an outage, or a fault in the gateway's registration. */
const REFUSALS = new Set(['invalid_grant', 'access_denied', 'interaction_required', 'login_required']);

/** Refreshes the users whose turn it is. Returns the faults, for the log. */
export async function refreshUsers(
  services: Services,
  sso: SSOConfig,
  signal: AbortSignal,
): Promise<string[]> {
  const { store, clock } = services;
  const now = clock.now();
  const rows = await store.db
    .selectFrom('confirmations')
    .selectAll()
    .where('issuer', '=', sso.issuer)
    .where('refreshToken', 'is not', null)
    // A time that is further off than any we set was written under another clock.
    .where((eb) => eb.or([eb('refreshAt', '<=', now), eb('refreshAt', '>', now + REFRESH_MS + RETRY_MS)]))
    .orderBy('refreshAt')
    .execute();
  const due = rows.filter((row) => !(row.isRefused && isOverdue(sso, row, now)));
  if (due.length === 0) return [];

  const discovery = await (await import('./discovery.js')).discover({ sso, clock });
  const faults: string[] = [];
  for (const row of due) {
    if (signal.aborted) break;
    await refreshUser(services, sso, discovery, row).catch((error) => {
      if (!(error instanceof ProviderFault)) throw error;
      faults.push(`${row.userId} was not confirmed: ${error.message}`);
    });
  }
  return faults;
}

async function refreshUser(
  { store, clock, keyring }: Services,
  sso: SSOConfig,
  discovery: Discovery,
  row: Confirmation,
): Promise<void> {
  const { requestRefresh, identify, findRefreshToken } = await import('./code-flow.js');
  const sealer = keyring.sealer('sso-refresh-token');
  let sealed = row.refreshToken;
  /** Finds no row once a sign-in, an unlinking or a removal has replaced the token. */
  const update = (db: Database, values: Partial<Confirmation>) =>
    db
      .updateTable('confirmations')
      .set(values)
      .where('userId', '=', row.userId)
      .where('refreshToken', '=', sealed)
      .returningAll();

  // One replica gets the turn, because a provider may revoke a token that is used twice.
  const turn = update(store.db, { refreshAt: clock.now() + RETRY_MS }).where('refreshAt', '=', row.refreshAt);
  if (!(await turn.executeTakeFirst())) return;
  const token = sealer.open(sealed ?? '');
  if (token === undefined) return void (await update(store.db, { refreshToken: null }).execute());

  const context = { sso, clock };
  const tokens = await requestRefresh(context, discovery, token).catch((error) => {
    if (error instanceof ProviderFault && isRefusal(error)) return undefined;
    throw error;
  });
  if (!tokens) {
    return store.transact(async (change) => {
      const now = clock.now();
      const refused = await update(change.db, {
        isRefused: 1,
        refreshAt: now + REFRESH_MS,
      }).executeTakeFirst();
      if (refused) await setSuspension(change, row.userId, findSuspension(sso, refused, null, now), now);
    });
  }

  // The old token may be spent, so the new one is stored before anything else can fail.
  const refreshToken = tokens.refresh_token ? findRefreshToken(tokens) : token;
  const next = refreshToken === undefined ? null : sealer.seal(refreshToken);
  await update(store.db, { refreshToken: next }).execute();
  if (next === null) return;
  sealed = next;

  const said = await identify(context, discovery, tokens, { subject: row.subject });
  // The answer to a refresh need not repeat the claims. Many providers leave out an empty list of groups, so an
  // ID token without one is taken as at a sign-in.
  const person = {
    ...said,
    email: said.email ?? (said.unverifiedEmail ? undefined : (row.email ?? undefined)),
    areGroupsUnknown: said.areGroupsUnknown || (!said.groups && tokens.id_token === undefined),
  };
  await store.transact(async (change) => {
    if (!(await update(change.db, { isRefused: 0 }).executeTakeFirst())) return;
    const user = await requireUser(change.db, row.userId);
    await confirmUser(change, sso, { user, person, sealedRefreshToken: next, mayGain: true }, clock.now());
  });
  if (person.areGroupsUnknown && row.groups !== '[]')
    throw new ProviderFault(`the provider left out their "${sso.groupsClaim}" claim`);
}

function isRefusal({ code = '', status = 0 }: ProviderFault): boolean {
  return REFUSALS.has(code) && [400, 401, 403].includes(status);
}
