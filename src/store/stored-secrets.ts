// The `secrets` table holds the values of `gatehouse secrets set`, sealed.
import type { Keyring } from './keyring.js';
import type { Change, Database } from './store.js';

export interface StoredSecret {
  /** There is none if it was sealed under a key that has been lost. */
  readonly value: string | undefined;
  readonly updatedAt: number;
}

/** It opens the keyring only if there is something to unseal, since that binds a new store to its key. */
export async function readStoredSecrets(
  db: Database,
  openKeyring: () => Promise<Keyring>,
): Promise<Map<string, StoredSecret>> {
  const rows = await db.selectFrom('secrets').selectAll().execute();
  if (rows.length === 0) return new Map();
  const sealer = (await openKeyring()).sealer('stored-secret');
  return new Map(
    rows.map(({ name, sealed, updatedAt }) => {
      const [sealedName, value] = JSON.parse(sealer.open(sealed) ?? '[]');
      return [name, { value: sealedName === name ? value : undefined, updatedAt }];
    }),
  );
}

export async function saveSecret(
  { db, publish }: Change,
  keyring: Keyring,
  { name, value, updatedAt }: { name: string; value: string; updatedAt: number },
): Promise<void> {
  const row = { sealed: keyring.sealer('stored-secret').seal(JSON.stringify([name, value])), updatedAt };
  await db
    .insertInto('secrets')
    .values({ name, ...row })
    .onConflict((conflict) => conflict.column('name').doUpdateSet(row))
    .execute();
  await publish('secret-changed', name);
}

/** Returns false if there was no such secret. */
export async function deleteSecret({ db, publish }: Change, name: string): Promise<boolean> {
  const deleted = await db
    .deleteFrom('secrets')
    .where('name', '=', name)
    .returning('name')
    .executeTakeFirst();
  if (deleted) await publish('secret-changed', name);
  return deleted !== undefined;
}
