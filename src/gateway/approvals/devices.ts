// The device keys with which a user can approve a held call.
import { createPublicKey, type KeyObject, verify } from 'node:crypto';
import type { Selectable } from 'kysely';
import { recordEvent } from '../../audit/entries.js';
import { OperatorError } from '../../platform/operator-error.js';
import { createID } from '../../platform/secrets.js';
import { printable, quote } from '../../platform/text.js';
import type { Database } from '../../store/store.js';
import type { Tables } from '../../store/tables.js';

export type Device = Selectable<Tables['devices']>;

export function listDevices(db: Database, userID: string): Promise<Device[]> {
  return db.selectFrom('devices').selectAll().where('userId', '=', userID).orderBy('createdAt').execute();
}

/** Throws an OperatorError that says what to correct. */
export async function addDevice(
  db: Database,
  device: Omit<Device, 'id' | 'createdAt'>,
  now: number,
): Promise<void> {
  const { userId, name, credentialId, publicKey } = device;
  if (name === '' || name.length > 64 || printable(name) !== name) {
    throw new OperatorError("a device's name has 1 to 64 printable characters.", 2);
  }
  if (credentialId === '' || Buffer.byteLength(credentialId) > 1024) {
    throw new OperatorError('a credential id has 1 to 1,024 bytes.', 2);
  }
  if (!tryReadKey(publicKey)) {
    throw new OperatorError('the public key must be a P-256 key in SPKI DER form, written as base64url.', 2);
  }
  await db.transaction().execute(async (transaction) => {
    const twin = (await listDevices(transaction, userId)).find(
      (other) => other.name === name || other.credentialId === credentialId,
    );
    if (twin)
      throw new OperatorError(
        `the device ${quote(twin.name)} has that name or credential id. Remove it first.`,
      );
    await transaction
      .insertInto('devices')
      .values({ ...device, id: createID(6), createdAt: now })
      .execute();
    await recordEvent(transaction, now, { kind: 'sign-in', outcome: 'device added', userId, name });
  });
}

/** Removes a device by name or id, and returns false if there is none. */
export function removeDevice(db: Database, userID: string, which: string, now: number): Promise<boolean> {
  return db.transaction().execute(async (transaction) => {
    const device = (await listDevices(transaction, userID)).find(
      ({ id, name }) => name === which || id === which,
    );
    if (!device) return false;
    await transaction.deleteFrom('devices').where('id', '=', device.id).execute();
    await recordEvent(transaction, now, {
      kind: 'sign-in',
      outcome: 'device removed',
      userId: userID,
      name: device.name,
    });
    return true;
  });
}

/** ECDSA on P-256 with SHA-256, over the challenge's bytes. Both are base64url, and the signature is DER. */
export function isSignedBy({ publicKey }: Device, challenge: string, signature: string): boolean {
  const key = tryReadKey(publicKey);
  if (!key || !/^[\w-]{1,171}$/.test(signature)) return false;
  return verify('sha256', Buffer.from(challenge, 'base64url'), key, Buffer.from(signature, 'base64url'));
}

function tryReadKey(encoded: string): KeyObject | undefined {
  try {
    const key = createPublicKey({ key: Buffer.from(encoded, 'base64url'), format: 'der', type: 'spki' });
    return key.asymmetricKeyDetails?.namedCurve === 'prime256v1' ? key : undefined;
  } catch {
    return undefined;
  }
}
