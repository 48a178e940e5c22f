// The gateway's registration of itself as a client of an authorization server (RFC 7591).
import type { Fetch } from '../../../platform/guarded-fetch.js';
import { isLoopbackHost } from '../../../platform/loopback.js';
import { quote } from '../../../platform/text.js';
import { sendOAuthRequest, textOf } from './oauth-request.js';
import type { Client, ServerMetadata } from './registration.js';

/** Registers anew for each sign-in, since a registration that the server has dropped would fail only in the browser. */
export async function registerClient(
  fetch: Fetch,
  metadata: ServerMetadata,
  redirectURI: string,
  scope: string | undefined,
): Promise<Client> {
  const byHand = `Register a client there with the redirect URI ${redirectURI}, and give its "clientId" and any "clientSecret" under the server's "oauth"`;
  const endpoint = metadata.registration_endpoint;
  if (!endpoint)
    throw new Error(`its authorization server does not let clients register themselves. ${byHand}`);

  const offered = metadata.token_endpoint_auth_methods_supported ?? ['client_secret_basic'];
  const method = ['none', 'client_secret_post', 'client_secret_basic'].find((each) => offered.includes(each));
  const plain = {
    client_name: 'Gatehouse',
    redirect_uris: [redirectURI],
    response_types: ['code'],
    grant_types: ['authorization_code', 'refresh_token'].filter(
      (type) => metadata.grant_types_supported?.includes(type) ?? true,
    ),
  };
  const application_type = isLoopbackHost(new URL(redirectURI).hostname) ? 'native' : 'web';
  const post = (client: object) =>
    sendOAuthRequest(fetch, endpoint, {
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify(client),
    });

  const first = await post({ ...plain, application_type, scope, token_endpoint_auth_method: method });
  // Some servers refuse an optional field that they do not know or allow.
  const { isOK, fields } = [400, 403, 422].includes(first.status) ? await post(plain) : first;
  const client_id = isOK && textOf(fields.client_id);
  if (!client_id) {
    // An answer that claims success may hold a secret under another name, so it is not quoted.
    const what = first.isOK
      ? 'gave no "client_id"'
      : `refused the registration (HTTP ${first.status}, ${quote(first.text, 300)})`;
    throw new Error(`its authorization server ${what}. ${byHand}`);
  }
  return {
    client_id,
    client_secret: textOf(fields.client_secret),
    token_endpoint_auth_method: textOf(fields.token_endpoint_auth_method),
  };
}
