// The client credentials grant, by which the gateway gets tokens as itself, with no browser. It is loaded on demand.
import { AddressRefused } from '../../../platform/address-guard.js';
import { messageOf } from '../../../platform/operator-error.js';
import type { OAuthContext } from './context.js';
import {
  digestSettings,
  replaceTokens,
  type StoredCredentials,
  saveClientTokens,
} from './credential-store.js';
import { type DiscoveryRequest, discover } from './discovery.js';
import type { Registration, Tokens } from './registration.js';
import { requestTokens } from './token-endpoint.js';

/** A renewal keeps the `earlier` registration, so that the server can neither redirect the secret nor add scopes. */
export async function obtainClientTokens(
  context: OAuthContext,
  request: DiscoveryRequest,
  earlier?: Registration,
): Promise<{ registration: Registration; tokens: Tokens }> {
  const { server, oauth } = request;
  const registration = earlier ?? {
    ...(await discover(context, request)),
    client: { client_id: oauth.clientId ?? '', client_secret: oauth.clientSecret },
    settingsDigest: digestSettings(server),
  };
  const grant = { grant_type: 'client_credentials', scope: registration.scopes?.join(' ') };
  const tokens = await requestTokens(registration, server.headers, grant, context.clock);
  return { registration, tokens: { ...tokens, refresh: undefined } };
}

export async function renewClientTokens(
  context: OAuthContext,
  request: Omit<DiscoveryRequest, 'trustedOrigins'>,
  stored: StoredCredentials | undefined,
): Promise<void> {
  const { registration, tokens } = await obtainClientTokens(
    context,
    { ...request, trustedOrigins: [] },
    stored?.registration,
  ).catch((error) => {
    const fix =
      error instanceof AddressRefused
        ? '. If that origin is yours, give the endpoint as "oauth.tokenUrl"'
        : '';
    throw new Error(`the gateway got no token for its client credentials: ${messageOf(error)}${fix}`);
  });
  if (stored) await replaceTokens(context, stored, tokens);
  else await saveClientTokens(context, registration, tokens);
}
