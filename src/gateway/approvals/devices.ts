// The device keys with which a user can approve a held call.
import { createPublicKey, type KeyObject, verify } from 'node:crypto';
import type { Selectable } from 'kysely';
import type { Database } from '../../store/store.js';
import type { Tables } from '../../store/tables.js';

export type Device = Selectable<Tables['devices']>;

export function listDevices(db: Database, userID: string): Promise<Device[]> {
  return db.selectFrom('devices').selectAll().where('userId', '=', userID).orderBy('createdAt').execute();
}

/** ECDSA on P-256 with SHA-256, over the challenge's bytes. Both are base64url, and the signature is DER. */
export function isSignedBy({ publicKey }: Device, challenge: string, signature: string): boolean {
  const key = tryReadKey(publicKey);
  if (!key || !/^[\w-]{1,171}$/.test(signature)) return false;
  return verify('sha256', Buffer.from(challenge, 'base64url'), key, Buffer.from(signature, 'base64url'));
}

export function tryReadKey(encoded: string): KeyObject | undefined {
  try {
    const key = createPublicKey({ key: Buffer.from(encoded, 'base64url'), format: 'der', type: 'spki' });
    return key.asymmetricKeyDetails?.namedCurve === 'prime256v1' ? key : undefined;
  } catch {
    return undefined;
  }
}
