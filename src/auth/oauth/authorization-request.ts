// This module checks an authorization request before anyone is asked for consent.

import { findPathName, type Site } from '../../http/site.js';
import type { Services } from '../services.js';
import type { AuthorizationRequest } from './authorization-code.js';
import { findDocumentHost } from './client-documents.js';
import { type Client, type DocumentRequester, findClient, wasEverApproved } from './clients.js';
import { findParam, OAuthError, requireParam } from './errors.js';
import { buildErrorRedirect, isRegisteredRedirect } from './redirect-uris.js';

type AuthorizationCheck =
  | { readonly kind: 'valid'; readonly client: Client; readonly request: AuthorizationRequest }
  /** The failure is shown as a page. `returnTo` carries it to the client, if the person chooses to follow it. */
  | { readonly kind: 'refused'; readonly failure: OAuthError; readonly returnTo?: string }
  | { readonly kind: 'redirect'; readonly location: string };

const MAX_STATE_LENGTH = 8192;

export async function checkAuthorizationRequest(
  services: Services,
  query: URLSearchParams,
  requester: DocumentRequester,
): Promise<AuthorizationCheck> {
  const { store, site, publicSite } = services;
  let client: Client | undefined;
  let redirectURI: string | undefined;
  const state = query.get('state') ?? undefined;
  try {
    const id = requireParam(query, 'client_id');
    client = await (findDocumentHost(id)
      ? services.clientDocuments?.load(id, requester)
      : findClient(store.db, id));
    if (!client) {
      throw new OAuthError(
        'invalid_client',
        'This gateway does not know the app, or its registration has expired. Remove the server from the app and add it again.',
      );
    }
    redirectURI = requireRedirectURI(query, client);
    const localOrigin = site === publicSite ? undefined : site.origin;
    return {
      kind: 'valid',
      client,
      request: { redirectURI, state, localOrigin, ...readTerms(query, client, site) },
    };
  } catch (failure) {
    if (!(failure instanceof OAuthError)) throw failure;
    if (!client || redirectURI === undefined) return { kind: 'refused', failure };
    const location = buildErrorRedirect({ redirectURI, state }, site.origin, failure);
    // Anyone can register any URI, so redirecting for a stranger would make us an open redirector.
    const isTrusted = client.addedByHand || (await wasEverApproved(store.db, client.id));
    return isTrusted ? { kind: 'redirect', location } : { kind: 'refused', failure, returnTo: location };
  }
}

/** Returns NAME if `resource` is `/mcp/NAME`. */
export function checkResources(params: URLSearchParams, site: Site): string | undefined {
  const resources = params.getAll('resource').filter((resource) => resource !== '');
  if (!resources.every((resource) => site.isOwnResource(resource))) {
    throw new OAuthError(
      'invalid_target',
      `This server issues tokens only for ${site.audience}. Use that URL.`,
    );
  }
  const [path, ...others] = new Set(resources.map((resource) => findPathName(new URL(resource).pathname)));
  if (others.length > 0) throw new OAuthError('invalid_target', 'A token is for one URL. Send one resource.');
  return path;
}

function requireRedirectURI(query: URLSearchParams, { redirectURIs }: Client): string {
  const uri = findParam(query, 'redirect_uri') ?? (redirectURIs.length === 1 ? redirectURIs[0] : undefined);
  if (uri !== undefined && isRegisteredRedirect(uri, redirectURIs)) return uri;
  throw new OAuthError(
    'invalid_request',
    'The redirect_uri is not one that the app registered. Remove the server from the app and add it again.',
  );
}

function readTerms(
  query: URLSearchParams,
  client: Client,
  site: Site,
): Pick<AuthorizationRequest, 'codeChallenge' | 'scope' | 'path'> {
  if (requireParam(query, 'response_type') !== 'code') {
    throw new OAuthError('unsupported_response_type', 'The response_type must be code.');
  }
  const codeChallenge = findParam(query, 'code_challenge') ?? '';
  if (findParam(query, 'code_challenge_method') !== 'S256' || !/^[\w-]{43}$/.test(codeChallenge)) {
    throw new OAuthError('invalid_request', 'PKCE is required: send a code_challenge with the method S256.');
  }
  if ((findParam(query, 'state')?.length ?? 0) > MAX_STATE_LENGTH) {
    throw new OAuthError('invalid_request', `The state is longer than ${MAX_STATE_LENGTH} characters.`);
  }
  const path = checkResources(query, site);
  if (findParam(query, 'prompt') === 'none') {
    throw new OAuthError('consent_required', 'Every new grant needs consent, so prompt=none cannot succeed.');
  }
  // Several clients never ask for offline_access, and would have to sign in again every hour.
  const isOffline =
    client.grantTypes.includes('refresh_token') ||
    findParam(query, 'scope')?.split(' ').includes('offline_access');
  return { codeChallenge, scope: isOffline ? 'mcp offline_access' : 'mcp', path };
}
