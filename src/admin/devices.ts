// This module enrols and removes the keys of devices that can approve a held call.
import { recordEvent } from '../audit/entries.js';
import { type Device, listDevices, tryReadKey } from '../gateway/approvals/devices.js';
import { OperatorError } from '../platform/operator-error.js';
import { createID } from '../platform/secrets.js';
import { printable, quote } from '../platform/text.js';
import type { QueryContext } from './context.js';

export function listUserDevices({ store }: QueryContext, userID: string): Promise<Device[]> {
  return listDevices(store.db, userID);
}

/** Throws an OperatorError that says what to correct. */
export async function addDevice(
  { store, clock }: QueryContext,
  device: Omit<Device, 'id' | 'createdAt'>,
): Promise<string> {
  const id = createID(6);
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
  await store.db.transaction().execute(async (db) => {
    const twin = (await listDevices(db, userId)).find(
      (other) => other.name === name || other.credentialId === credentialId,
    );
    if (twin)
      throw new OperatorError(
        `the device ${quote(twin.name)} has that name or credential id. Remove it first.`,
      );
    await db
      .insertInto('devices')
      .values({ ...device, id, createdAt: clock.now() })
      .execute();
    await recordEvent(db, clock.now(), { kind: 'sign-in', outcome: 'device added', userId, name });
  });
  return id;
}

/** Removes a device by name or id, and returns false if there is none. */
export function removeDevice(
  { store, clock }: QueryContext,
  userID: string,
  which: string,
): Promise<boolean> {
  return store.db.transaction().execute(async (db) => {
    const device = (await listDevices(db, userID)).find(({ id, name }) => name === which || id === which);
    if (!device) return false;
    await db.deleteFrom('devices').where('id', '=', device.id).execute();
    await recordEvent(db, clock.now(), {
      kind: 'sign-in',
      outcome: 'device removed',
      userId: userID,
      name: device.name,
    });
    return true;
  });
}
