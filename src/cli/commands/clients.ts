// `gatehouse clients` adds, lists and removes OAuth clients.
import { listGrants } from '../../access/grants/grant-store.js';
import { withInstallation } from '../../admin/installation.js';
import { type ClientMetadata, createClient, listClients, removeClient } from '../../auth/oauth/clients.js';
import { readClientMetadata } from '../../auth/oauth/registration.js';
import type { Config } from '../../config/config.js';
import { messageOf, OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { openKeyring } from '../../store/keyring.js';
import { OWNER_ID } from '../../store/tables.js';
import { sayJSON, sayListing } from '../support/print.js';

interface AddOptions {
  readonly redirectUri: string[];
  readonly secret?: boolean;
  readonly json?: boolean;
}

export function add(config: Config, options: AddOptions, output: Output, name: string): Promise<void> {
  const metadata = readMetadata(name, options);
  return withInstallation(config, output, async ({ store: { db }, clock }) => {
    const { dataDir } = config;
    const keyring = await openKeyring({ db, dataDir, secret: process.env.GATEHOUSE_SECRET });
    const { id, secret } = await createClient(db, keyring, metadata, { now: clock.now(), addedBy: OWNER_ID });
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
  return withInstallation(config, output, async ({ store: { db } }) => {
    const grants = await listGrants(db);
    const clients = (await listClients(db)).map((client) => ({
      id: client.id,
      name: client.name,
      redirectUris: client.redirectURIs,
      authMethod: client.authMethod,
      addedByHand: client.addedByHand,
      grants: grants.filter(({ clientId }) => clientId === client.id).length,
      createdAt: client.createdAt,
    }));
    sayListing(output, clients, {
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
  return withInstallation(config, output, async ({ store, clock }) => {
    const ended = await removeClient(store, id, clock.now());
    if (ended === undefined)
      throw new OperatorError(`there is no client ${quote(id)}. "gatehouse clients list" shows the ids.`);
    output.say(`Removed client ${id} and revoked ${plural(ended, 'grant')}.`);
  });
}

function readMetadata(name: string, { redirectUri, secret }: AddOptions): ClientMetadata {
  try {
    const method = secret ? 'client_secret_post' : 'none';
    return readClientMetadata({
      client_name: name,
      redirect_uris: redirectUri,
      token_endpoint_auth_method: method,
    });
  } catch (error) {
    throw new OperatorError(messageOf(error), 2);
  }
}
