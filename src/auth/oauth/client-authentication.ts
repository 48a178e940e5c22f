// The token and revocation endpoints identify their client here, and check its secret if it has one.
import { isSameSecret } from '../../platform/secrets.js';
import type { Services } from '../services.js';
import { type AuthenticatedClient, findClient } from './clients.js';
import { findParam, OAuthError } from './errors.js';

/** Takes a secret from the Basic header or the form, whichever was registered, because clients mix them up. */
export async function authenticateClient(
  { store, keyring }: Services,
  form: URLSearchParams,
  authorization: string | undefined,
): Promise<AuthenticatedClient> {
  const basic = authorization === undefined ? undefined : readBasic(authorization);
  const formID = findParam(form, 'client_id');
  if (basic && formID !== undefined && formID !== basic.id)
    throw refuse('client_id differs from the Basic header.');
  const id = basic?.id ?? formID;
  if (id === undefined) throw refuse('Send client_id, in the form or in a Basic header.');
  const client = await findClient(store.db, id);
  if (!client) throw refuse('This client_id is unknown or has expired. Register again.');
  if (client.sealedSecret === null) return { ...client, secret: undefined };

  const secret = keyring.sealer('client-secret').open(client.sealedSecret);
  const given = basic?.secret || findParam(form, 'client_secret');
  if (secret === undefined || given === undefined || !isSameSecret(given, secret)) {
    throw refuse('The client secret is missing or wrong.');
  }
  return { ...client, secret };
}

function readBasic(authorization: string): { id: string; secret: string } {
  const encoded = /^Basic +(\S+)$/i.exec(authorization)?.[1];
  if (encoded === undefined)
    throw refuse('Only Basic client credentials are taken here, not a bearer token.');
  const [id = '', ...secret] = Buffer.from(encoded, 'base64').toString().split(':');
  try {
    return { id: decodeURIComponent(id), secret: decodeURIComponent(secret.join(':')) };
  } catch {
    throw refuse('The Basic header is malformed.');
  }
}

function refuse(description: string): OAuthError {
  return new OAuthError('invalid_client', description);
}
