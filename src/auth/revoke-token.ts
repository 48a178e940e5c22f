import { endGrantIn, endIfTokenless } from '../access/grants/grant-store.js';
import { digest } from '../platform/secrets.js';
import { authenticateClient } from './authenticate-client.js';
import { requireParam } from './oauth-error.js';
import type { Services } from './services.js';

/** RFC 7009. A refresh token ends its whole grant. One that is unknown, or another client's, changes nothing. */
export async function revokeToken(
  context: Services,
  form: URLSearchParams,
  authorization: string | undefined,
): Promise<void> {
  const { store, clock } = context;
  const client = await authenticateClient(context, form, authorization);
  const token = digest(requireParam(form, 'token'));
  await store.transact(async (change) => {
    const accessToken = await change.db
      .deleteFrom('oauthAccessToken')
      .where('token', '=', token)
      .where('clientId', '=', client.id)
      .returning('referenceId')
      .executeTakeFirst();
    if (accessToken) await endIfTokenless(change, accessToken.referenceId, 'signed out', clock.now());
    const refreshToken = await change.db
      .selectFrom('oauthRefreshToken')
      .select('referenceId')
      .where('token', '=', token)
      .where('clientId', '=', client.id)
      .executeTakeFirst();
    if (refreshToken) await endGrantIn(change, refreshToken.referenceId, 'signed out', clock.now());
  });
}
