// `gatehouse clients` adds, lists and removes OAuth clients.
import { addClient, describeClients, removeClient, validateClient } from '../../admin/clients.js';
import { withInstallation } from '../../admin/installation.js';
import type { Config } from '../../config/config.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { sayJSON, sayListing } from '../support/print.js';

interface AddOptions {
  readonly redirectUri: string[];
  readonly secret?: boolean;
  readonly json?: boolean;
}

export function add(config: Config, options: AddOptions, output: Output, name: string): Promise<void> {
  const metadata = validateClient(name, options.redirectUri, options.secret === true);
  return withInstallation(config, output, async (installation) => {
    const { id, secret } = await addClient(installation, metadata);
    if (options.json) return sayJSON(output, { id, name: metadata.name, secret });
    output.say(id);
    if (secret) output.say(secret);
    output.warn(
      secret
        ? 'those are the client id and its secret, which is not shown again.'
        : 'that is the client id. It has no secret.',
    );
  });
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    sayListing(output, await describeClients(installation), {
      json,
      empty: 'No clients yet. Most register themselves when they first connect.',
      columns: {
        ID: ({ id }) => id,
        NAME: ({ name }) => quote(name),
        ADDED: ({ addedByHand }) => (addedByHand ? 'by hand' : 'by itself'),
        GRANTS: (client) => String(client.grants),
        'REDIRECT URIS': ({ redirectUris }) => redirectUris.join(' '),
      },
    });
  });
}

export function remove(config: Config, _options: object, output: Output, id: string): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const { wasRegistered, revokedGrants } = await removeClient(installation, id);
    if (!wasRegistered)
      throw new OperatorError(`there is no client ${quote(id)}. "gatehouse clients list" shows the ids.`);
    output.say(`Removed client ${id} and revoked ${plural(revokedGrants, 'grant')}.`);
  });
}
