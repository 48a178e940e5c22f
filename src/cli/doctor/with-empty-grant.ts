import { holdLocalGrant, type LocalGrantContext } from '../../auth/local-grants.js';

const LIFETIME_MS = 60_000;

/** Lends the task the token of a grant that allows nothing, and deletes the grant afterwards. */
export async function withEmptyGrant<T>(
  context: LocalGrantContext,
  task: (token: string) => Promise<T>,
): Promise<T> {
  const grant = await holdLocalGrant(context, { name: 'doctor', rules: [], parentSession: undefined });
  try {
    // This token crosses the network, so it must expire even if we are killed.
    await context.store.db
      .updateTable('grants')
      .set({ expiresAt: context.clock.now() + LIFETIME_MS })
      .where('id', '=', grant.id)
      .execute();
    return await task(grant.token);
  } finally {
    await grant.drop();
  }
}
