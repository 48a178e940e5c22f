// `gatehouse devices` adds, lists and removes the keys of devices that can approve a held call.
import { addDevice, listUserDevices, removeDevice } from '../../admin/devices.js';
import { withInstallation } from '../../admin/installation.js';
import { getUser } from '../../admin/users.js';
import type { Config } from '../../config/config.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { OWNER_ID } from '../../store/tables.js';
import { formatTime, sayCreated, sayListing } from '../support/print.js';

export function add(
  config: Config,
  {
    credentialId,
    publicKey,
    user = OWNER_ID,
    json,
  }: { credentialId: string; publicKey: string; user?: string; json?: boolean },
  output: Output,
  name: string,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    await getUser(installation, user);
    const id = await addDevice(installation, { userId: user, name, credentialId, publicKey });
    sayCreated(
      output,
      { json },
      { id, name, credentialId },
      `Enrolled ${quote(name)}. Switch it on for a grant with "gatehouse grants edit ID --verify-on-device".`,
    );
  });
}

export function list(
  config: Config,
  { json, user = OWNER_ID }: { json?: boolean; user?: string },
  output: Output,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    await getUser(installation, user);
    const devices = (await listUserDevices(installation, user)).map(
      ({ id, name, credentialId, createdAt }) => ({
        id,
        name,
        credentialId,
        createdAt: new Date(createdAt).toISOString(),
      }),
    );
    sayListing(output, devices, {
      json,
      empty: 'No devices are enrolled.',
      columns: {
        NAME: ({ name }) => name,
        ADDED: ({ createdAt }) => formatTime(createdAt),
        'CREDENTIAL ID': ({ credentialId }) => credentialId.slice(0, 64),
      },
    });
  });
}

export function remove(
  config: Config,
  { user = OWNER_ID }: { user?: string },
  output: Output,
  name: string,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    await getUser(installation, user);
    if (!(await removeDevice(installation, user, name))) {
      throw new OperatorError(`there is no device ${quote(name)}. "gatehouse devices list" shows them.`);
    }
    output.say(`Removed ${quote(name)}.`);
  });
}
