// Clients register themselves here (RFC 7591).
import { isRecord } from '../../mcp/raw-json.js';
import { printable, quote } from '../../platform/text.js';
import type { Services } from '../services.js';
import { type ClientMetadata, createClient, pruneUnapprovedClients } from './clients.js';
import { OAuthError } from './errors.js';
import { AUTH_METHODS, GRANT_TYPES, SCOPES } from './metadata.js';
import { findRedirectFault } from './redirect-uris.js';

const MAX_REDIRECT_URIS = 16;
const MAX_NAME_LENGTH = 200;

/** Only the fields that we act on are kept, and the answer states them. */
export async function registerClient(
  { store, keyring, clock, config }: Services,
  body: unknown,
): Promise<object> {
  const metadata = readClientMetadata(body);
  const now = clock.now();
  const keep = config.limits.unapprovedClients - 1;
  await pruneUnapprovedClients(store.db, { keep });
  const { id, secret } = await createClient(store.db, keyring, metadata, { now, addedBy: null });
  return {
    client_id: id,
    client_id_issued_at: Math.floor(now / 1000),
    ...(secret && { client_secret: secret, client_secret_expires_at: 0 }),
    client_name: metadata.name,
    redirect_uris: metadata.redirectURIs,
    token_endpoint_auth_method: metadata.authMethod,
    grant_types: metadata.grantTypes,
    response_types: ['code'],
    scope: SCOPES.join(' '),
  };
}

export function readClientMetadata(body: unknown): ClientMetadata {
  if (!isRecord(body)) throw invalidMetadata('Send the registration as a JSON object.');
  const method = body.token_endpoint_auth_method ?? 'client_secret_basic';
  const authMethod = AUTH_METHODS.find((known) => known === method);
  if (!authMethod)
    throw invalidMetadata(`token_endpoint_auth_method must be one of ${AUTH_METHODS.join(', ')}.`);

  const asked = body.grant_types ?? GRANT_TYPES;
  if (!Array.isArray(asked) || !asked.includes('authorization_code')) {
    throw invalidMetadata('grant_types must include authorization_code.');
  }
  const name =
    typeof body.client_name === 'string' ? printable(body.client_name.slice(0, MAX_NAME_LENGTH)).trim() : '';
  return {
    name: name || 'Unnamed client',
    redirectURIs: readRedirectURIs(body.redirect_uris),
    authMethod,
    grantTypes: GRANT_TYPES.filter((type) => asked.includes(type)),
  };
}

function readRedirectURIs(uris: unknown): string[] {
  const refuse = (description: string) => new OAuthError('invalid_redirect_uri', description);
  if (!Array.isArray(uris) || uris.length === 0 || uris.length > MAX_REDIRECT_URIS)
    throw refuse(`redirect_uris must be an array of 1 to ${MAX_REDIRECT_URIS} URIs.`);
  for (const uri of uris) {
    if (typeof uri !== 'string') throw refuse('Each redirect URI must be a string.');
    const fault = findRedirectFault(uri);
    if (fault) throw refuse(`The redirect URI ${quote(uri, 200)} is refused: ${fault}.`);
  }
  return uris;
}

export function invalidMetadata(description: string): OAuthError {
  return new OAuthError('invalid_client_metadata', description);
}
