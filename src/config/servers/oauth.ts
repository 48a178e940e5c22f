// This module reads the `oauth` key of a remote MCP server or a REST API.
import { isLoopbackHost } from '../../platform/loopback.js';
import type { UpstreamOAuthConfig } from '../config.js';
import { ConfigFault } from '../faults.js';
import type { ValuesOf } from '../schema/keys.js';
import type { HTTP } from '../schema/server-types.js';
import { parseHTTPURL } from '../schema/values.js';
import type { KeyPath } from '../table.js';
import { braceBareVariable, expandVariables, type Variables } from '../variables.js';

type WrittenOAuth = NonNullable<ValuesOf<typeof HTTP>['oauth']>;

export function readOAuth(
  { enabled, ...given }: WrittenOAuth,
  path: KeyPath,
  variables: Variables,
): UpstreamOAuthConfig | false {
  if (enabled === false) return false;
  const expand = (value = '') => expandVariables(braceBareVariable(value), path, variables).trim();
  const readURL = (key: 'issuer' | Extract<keyof WrittenOAuth, `${string}Url`>) =>
    checkEndpoint(expand(given[key]), [...path, key]);
  const readParams = (params: ReadonlyMap<string, string> | undefined) =>
    params && Object.fromEntries([...params].map(([name, value]) => [name, expand(value)]));

  const clientId = expand(given.clientId) || undefined;
  const clientSecret = expand(given.clientSecret) || undefined;
  if (clientSecret && !clientId) throw new ConfigFault(path, 'has a client secret but no "clientId"; add it');
  if (given.grantType === 'client_credentials') {
    if (!clientSecret)
      throw new ConfigFault(path, 'client credentials need a "clientId" and a "clientSecret"; add them');
    // Otherwise the server would choose who is sent the secret, with no person there to see it.
    if (!readURL('tokenUrl') && !readURL('issuer') && !readURL('authServerMetadataUrl'))
      throw new ConfigFault(path, 'does not say where tokens are issued; add "tokenUrl" or "issuer"');
  } else if (given.tokenParams?.has('grant_type')) {
    throw new ConfigFault([...path, 'tokenParams', 'grant_type'], 'needs "grantType": "client_credentials"');
  }
  const scopes = [given.scopes ?? []].flat().flatMap((list) => expand(list).match(/\S+/g) ?? []);
  return {
    ...given,
    clientId,
    clientSecret,
    scopes: scopes.length > 0 ? scopes : undefined,
    resource: given.resource === false ? false : expand(given.resource) || undefined,
    issuer: readURL('issuer'),
    authServerMetadataUrl: readURL('authServerMetadataUrl'),
    authorizationUrl: readURL('authorizationUrl'),
    tokenUrl: readURL('tokenUrl'),
    registrationUrl: readURL('registrationUrl'),
    authorizationParams: readParams(given.authorizationParams),
    tokenParams: readParams(given.tokenParams),
  };
}

/** A REST API has only client credentials. */
export function readAPIOAuth(
  given: WrittenOAuth | undefined,
  path: KeyPath,
  variables: Variables,
): UpstreamOAuthConfig | false {
  const oauth =
    given && readOAuth({ ...given, grantType: given.grantType ?? 'client_credentials' }, path, variables);
  if (!oauth) return false;
  if (oauth.grantType !== 'client_credentials')
    throw new ConfigFault(
      [...path, 'grantType'],
      'a REST API has only "client_credentials"; remove this key',
    );
  return oauth;
}

function checkEndpoint(written: string, path: KeyPath): string | undefined {
  if (!written) return undefined;
  const url = parseHTTPURL(written, path);
  if (url.username || url.password)
    throw new ConfigFault(path, 'must hold no user or password; give them as "clientId" and "clientSecret"');
  if (url.protocol !== 'https:' && !isLoopbackHost(url.hostname))
    throw new ConfigFault(path, 'must start with https:// unless it is localhost');
  return written;
}
