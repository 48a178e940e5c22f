// This module configures better-auth, and builds the only requests that it ever sees. It is loaded on first use.

import {
  getCurrentAuthContextAsyncLocalStorage,
  getCurrentDBAdapterAsyncLocalStorage,
  getRequestStateAsyncLocalStorage,
} from '@better-auth/core/context';
import { oauthProvider } from '@better-auth/oauth-provider';
import { passkey } from '@better-auth/passkey';
import { betterAuth } from 'better-auth';
import { makeSignature } from 'better-auth/crypto';
import { createSecret, digest } from '../../platform/secrets.js';
import { CODE_SECONDS } from '../oauth/authorization-code.js';
import { OAuthError } from '../oauth/errors.js';
import { SCOPES } from '../oauth/metadata.js';
import { isRegisteredRedirect } from '../oauth/redirect-uris.js';
import type { Services } from '../services.js';
import type { BetterAuth } from './api.js';
import { createDatabaseProxy } from './database-proxy.js';
import { createPasskeyCeremonies, type PasskeyRoute } from './passkey-ceremonies.js';

type AllowedRoute = 'GET /oauth2/authorize' | 'POST /oauth2/token' | PasskeyRoute;

export async function createBetterAuth({
  config,
  site,
  store,
  keyring,
  output,
}: Services): Promise<BetterAuth> {
  // These would override the options below: they turn telemetry on, and replace the secret.
  for (const name of Object.keys(process.env)) if (name.startsWith('BETTER_AUTH_')) delete process.env[name];

  const clientSecrets = keyring.sealer('client-secret');
  const secret = keyring.key('better-auth').toString('base64url');
  const proxy = createDatabaseProxy(store.db);
  const auth = betterAuth({
    baseURL: site.origin,
    basePath: '/',
    secret,
    // This holds on PostgreSQL too, where our schema has SQLite's text for dates and integers for booleans.
    database: { db: proxy.db, type: 'sqlite' },
    telemetry: { enabled: false },
    rateLimit: { enabled: false },
    advanced: { disableOriginCheck: false, database: { validateSchema: store.dialect === 'sqlite' } },
    // Otherwise it prints a fault of the store to the console, with its stack, and hides the cause from us.
    onAPIError: { throw: true },
    logger: { level: 'error', log: (_level, message) => output.warn(`better-auth: ${message}`) },
    // A session serves one step with a passkey, or issues one code and must last until that is exchanged.
    session: {
      expiresIn: CODE_SECONDS + 60,
      disableSessionRefresh: true,
      additionalFields: { grantId: { type: 'string', input: false } },
    },
    plugins: [
      oauthProvider({
        loginPage: '/login',
        consentPage: '/consent',
        scopes: [...SCOPES],
        grantTypes: ['authorization_code', 'refresh_token'],
        // Opaque tokens can be revoked, and checked with one query.
        disableJwtPlugin: true,
        generateOpaqueAccessToken: () => `gth_access_${createSecret()}`,
        generateRefreshToken: () => `gth_refresh_${createSecret()}`,
        storeTokens: { hash: digest },
        storeClientSecret: {
          encrypt: clientSecrets.seal,
          decrypt: (sealed) => clientSecrets.open(sealed) ?? '',
        },
        codeExpiresIn: CODE_SECONDS,
        accessTokenExpiresIn: config.limits.accessTokenSeconds,
        refreshTokenExpiresIn: Math.round(config.limits.refreshTokenDays * 86_400),
        validateRedirectUri: (uri, registered) => isRegisteredRedirect(uri, registered),
        postLogin: {
          page: '/consent',
          shouldRedirect: () => false,
          consentReferenceId: ({ session }) => String(session.grantId),
        },
      }),
      passkey({
        rpName: 'Gatehouse',
        // The origin includes the port, or else a page of any local server could use a passkey for localhost.
        origin: site.origin,
        // A passkey is the only factor, and sign-in asks for no user name.
        authenticatorSelection: { residentKey: 'required', userVerification: 'required' },
      }),
    ],
  });
  const { internalAdapter, authCookies, checkSchema } = await auth.$context;
  // The check starts outside any transaction. If it were still running, it and the first one would wait for each
  // other.
  await checkSchema?.();

  function send(route: AllowedRoute, params: URLSearchParams | string, headers: Headers): Promise<Response> {
    const [method, path] = route.split(' ');
    const url = site.origin + path;
    const request =
      method === 'GET'
        ? new Request(`${url}?${params}`, { headers })
        : new Request(url, { method, headers, body: params });
    return withAsyncHooks(() => auth.handler(request));
  }

  async function openSession(userID: string, grantId?: string): Promise<{ token: string; cookie: string }> {
    const { token } = await withAsyncHooks(() => internalAdapter.createSession(userID, false, { grantId }));
    const signed = encodeURIComponent(`${token}.${await makeSignature(token, secret)}`);
    return { token, cookie: `${authCookies.sessionToken.name}=${signed}` };
  }

  const inOwnTransaction = <T>(step: () => Promise<T>): Promise<T> =>
    store.db.transaction().execute((db) => proxy.inTransaction(db, step));

  return {
    passkeys: createPasskeyCeremonies({
      origin: site.origin,
      tickets: keyring.sealer('passkey-ticket'),
      send: (route, params, headers) => inOwnTransaction(() => send(route, params, headers)),
      openSession: (userID) => inOwnTransaction(() => openSession(userID)),
      closeSession: (token) =>
        inOwnTransaction(() => withAsyncHooks(() => internalAdapter.deleteSession(token))),
    }),

    async issueCode(db, approved) {
      const { cookie } = await proxy.inTransaction(db, () => openSession(approved.userID, approved.grantID));
      const query = new URLSearchParams({
        response_type: 'code',
        client_id: approved.clientID,
        redirect_uri: approved.redirectURI,
        scope: approved.scope,
        code_challenge: approved.codeChallenge,
        code_challenge_method: 'S256',
      });
      const response = await proxy.inTransaction(db, () =>
        send('GET /oauth2/authorize', query, new Headers({ cookie })),
      );
      const location = URL.parse(response.headers.get('location') ?? '');
      const code = location?.searchParams.get('code');
      if (!location || !code) {
        throw new Error(
          `better-auth issued no code: ${location?.searchParams.get('error_description') ?? response.status}`,
        );
      }
      location.searchParams.set('iss', approved.issuer);
      if (approved.state !== undefined) location.searchParams.set('state', approved.state);
      return { code, location: location.href };
    },

    async issueTokens(db, client, form) {
      const params = new URLSearchParams({ ...form, client_id: client.id });
      const headers = new Headers({ 'content-type': 'application/x-www-form-urlencoded' });
      if (client.authMethod === 'client_secret_post') params.set('client_secret', client.secret ?? '');
      if (client.authMethod === 'client_secret_basic') {
        headers.set('authorization', `Basic ${btoa(`${client.id}:${client.secret}`)}`);
      }
      const response = await proxy.inTransaction(db, () => send('POST /oauth2/token', params, headers));
      if (response.status >= 500)
        throw new Error(`better-auth answered ${response.status} to a token request`);
      const body = await response.json();
      if (!response.ok)
        throw new OAuthError(body.error ?? 'invalid_request', body.error_description ?? body.message);
      const { access_token, token_type, expires_in, refresh_token, scope } = body;
      return { access_token, token_type, expires_in, refresh_token, scope };
    },
  };
}

// There is one count for the process, because better-auth's storages are global.
let running = 0;

/**
 * Runs a piece of better-auth's work, and switches its AsyncLocalStorages off when none is left. While one is
 * on, Node 20 runs a hook for every promise, which every tool call would pay for. Their next use switches them on.
 */
async function withAsyncHooks<T>(task: () => Promise<T>): Promise<T> {
  const storages = await Promise.all([
    getCurrentAuthContextAsyncLocalStorage(),
    getCurrentDBAdapterAsyncLocalStorage(),
    getRequestStateAsyncLocalStorage(),
  ]);
  running++;
  try {
    return await task();
  } finally {
    if (--running === 0) for (const storage of storages) storage.disable();
  }
}
