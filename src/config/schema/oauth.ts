// This module declares the keys under a server's `oauth`.
import { z } from 'zod';
import { listOf, looseText, oneOf, tableOf, text, trueOrFalse } from './values.js';

export const scopeList = z.union([text, listOf(text)], 'must be a list of scopes, such as ["read", "write"]');

/** The reserved parameters tie an answer to its request and its client, or have a key of their own. */
function parameters(...reserved: string[]) {
  const name = text.refine((given) => !reserved.includes(given), 'is set by the gateway; remove it');
  return tableOf(name, looseText);
}

function endpoint(description: string) {
  return text.meta({ description, defaultText: 'found by discovery' });
}

export const OAUTH = {
  enabled: trueOrFalse.meta({
    description: 'It switches OAuth off if it is `false`.',
    defaultText: '`true`',
  }),
  grantType: oneOf('authorization_code', 'client_credentials').meta({
    description:
      'With `authorization_code`, a person signs in with a browser. With `client_credentials`, the gateway gets and renews tokens by itself, as the client that `clientId` and `clientSecret` name, from `issuer` or `tokenUrl`.',
    defaultText: '`authorization_code`',
  }),
  clientId: looseText.meta({
    description: 'It names a client that you registered at the server.',
    defaultText: 'the gateway registers anew at each sign-in',
  }),
  clientSecret: looseText.describe("It gives that client's secret. A change holds from the next refresh."),
  scopes: scopeList.meta({
    description:
      'It lists the scopes to ask for. A sign-in adds `offline_access` where that is offered, and any scope for lack of which the server has refused a call.',
    defaultText: "those in the server's 401 challenge, or else in its metadata",
  }),
  resource: z
    .union([z.literal(false), text], 'must be false, or the identifier of the server in quotes')
    .meta({
      description:
        'It gives the `resource` parameter, which says what a token is for. `false` sends none, as Microsoft Entra often needs.',
      defaultText: "the one in the server's metadata, or else its `url`",
    }),
  issuer: endpoint(
    'It names the authorization server, whichever one the server names. It is needed if the metadata claims an issuer on another origin.',
  ),
  authServerMetadataUrl: endpoint("It gives the URL of the authorization server's metadata."),
  authorizationUrl: endpoint('It gives the URL of the sign-in page.'),
  tokenUrl: endpoint("It gives the URL at which tokens are issued. The client's secret is sent there."),
  registrationUrl: endpoint('It gives the URL at which the gateway registers itself.'),
  authorizationParams: parameters(
    ...['response_type', 'response_mode', 'client_id', 'client_secret', 'redirect_uri', 'state'],
    ...['code_challenge', 'code_challenge_method', 'request', 'request_uri'],
  ).describe(
    'It adds parameters to the sign-in link, such as `audience`. They replace the gateway\'s own `scope`, `prompt` and `access_type`, and `""` leaves one out.',
  ),
  tokenParams: parameters(
    'client_id',
    'client_secret',
    'code',
    'code_verifier',
    'redirect_uri',
    'refresh_token',
  ).describe(
    'It adds parameters to each token request in the same way. With client credentials, it may replace `grant_type`.',
  ),
  pkce: trueOrFalse.meta({
    description:
      'With `false`, a sign-in goes without PKCE, for an authorization server that has no `S256`. A stolen code may then be usable.',
    defaultText: '`true`',
  }),
};
