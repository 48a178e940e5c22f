// This module says what single sign-on will undo of an admin's changes to a user.
import { EVERYONE } from '../../access/grants/ceilings.js';
import { isGroupName, type User } from '../../access/users/user.js';
import type { QueryContext } from '../../admin/context.js';
import type { SSOConfig } from '../../config/sso.js';
import { findLink } from './accounts.js';
import { readProviderRights } from './user-sync.js';

/** The change is saved all the same, because the provider may have changed too since it was last asked. */
export async function warnOfSync(
  { store }: QueryContext,
  sso: SSOConfig,
  user: User,
): Promise<string | undefined> {
  const row = await store.db
    .selectFrom('confirmations')
    .select('groups')
    .where('userId', '=', user.id)
    .where('issuer', '=', sso.issuer)
    .executeTakeFirst();
  const claimed: string[] = row && (await findLink(store.db, sso, user.id)) ? JSON.parse(row.groups) : [];
  const { levelBeforeAdmin } = await readProviderRights(store.db, user);
  const makeAdmin =
    user.level === 'admin' || levelBeforeAdmin
      ? []
      : claimed.filter((group) => sso.adminGroups.includes(group));
  const missing = claimed.filter(
    (group) => isGroupName(group) && group !== EVERYONE && !user.groups.includes(group),
  );
  const groups = [...new Set([...makeAdmin, ...missing])].join(', ');
  if (groups === '') return undefined;
  const outcome =
    makeAdmin.length > 0 ? `make ${user.id} an admin (sso.adminGroups)` : `give ${user.id} their groups back`;
  return `${sso.name} will ${outcome} when it next confirms their sign-in. For a lasting change, take them out of ${groups} at ${sso.name}.`;
}

/** Only a linked account is recognised as a removed user's, and kept out. */
export async function warnOfReturn(
  { store }: QueryContext,
  sso: SSOConfig,
  userID: string,
): Promise<string | undefined> {
  const account = await store.db
    .selectFrom('account')
    .select('id')
    .where('userId', '=', userID)
    .where('providerId', '=', sso.issuer)
    .executeTakeFirst();
  if (account) return undefined;
  return `${userID} never linked an account at ${sso.name}. If they have one that sso.allow admits, they can come back as a new user. To keep them out, disable that account or narrow sso.allow.`;
}
