// This module finds a token's grant for the bearer check, unless the token, the grant or its user is gone.
import type { Store } from '../store/store.js';

export const AGENT_TOKEN_PREFIX = 'gth_agent_';
export const LOCAL_TOKEN_PREFIX = 'gth_local_';

const COLUMNS = [
  'grants.id',
  'grants.kind',
  'grants.name',
  'grants.userId',
  'grants.rules',
  'grants.askRules',
  'grants.verifyOnDevice',
  'grants.callsPerMinute',
  'grants.search',
  'grants.clientId',
  'grants.redirectUri',
  'grants.audience',
  'grants.path',
  'grants.commandLine',
  'grants.parentSession',
  'user.ceilings',
  'user.suspension',
] as const;

export function prepareTokenLookup(store: Store) {
  const unrevoked = store.db
    .selectFrom('grants')
    .innerJoin('user', 'user.id', 'grants.userId')
    .select(COLUMNS)
    .where('grants.endedAt', 'is', null)
    .where('user.removedAt', 'is', null);
  // The empty string in each query stands for the token's hash.
  const findByOwnToken = store.prepare(unrevoked.select('grants.expiresAt').where('tokenHash', '=', ''));
  const findByAccessToken = store.prepare(
    unrevoked
      .innerJoin('oauthAccessToken', 'oauthAccessToken.referenceId', 'grants.id')
      .select('oauthAccessToken.expiresAt')
      .where('oauthAccessToken.revoked', 'is', null)
      .where('oauthAccessToken.token', '=', ''),
  );

  // An agent's or a local grant has its one token in its own row. OAuth's access tokens are in better-auth's table.
  return async (token: string, hash: string) => {
    if (token.startsWith(AGENT_TOKEN_PREFIX) || token.startsWith(LOCAL_TOKEN_PREFIX)) {
      const row = await findByOwnToken(hash);
      return row && { ...row, expiresAt: row.expiresAt ?? Infinity };
    }
    const row = await findByAccessToken(hash);
    return row && { ...row, expiresAt: Date.parse(row.expiresAt) };
  };
}
