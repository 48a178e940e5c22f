import { generateKeyPairSync, hash, randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { SignJWT } from 'jose';
import { startWebServer } from '../../harness/browser.js';

export const CLIENT = { clientId: 'gatehouse', clientSecret: 'a secret: with/odd+characters' };

export const createKey = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });

export const sign = (claims, key, alg = 'ES256') => new SignJWT(claims).setProtectedHeader({ alg }).sign(key);

/** An OpenID provider that checks its client as a real one does, and says whatever the test tells it to. */
export async function startMockProvider() {
  const codes = new Map();
  const userinfos = new Map();
  const refreshTokens = new Map();
  const { origin: issuer, requests } = await startWebServer(async (request, response) => {
    const refusal = request.url.startsWith('/authorize?') && refuseScopes(issuer + request.url);
    if (refusal) return void response.writeHead(302, { location: refusal }).end();
    const [status, body] = provider.isDown ? [502, 'Bad gateway'] : await answer(request);
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  });

  const provider = {
    issuer,
    requests,
    key: createKey(),
    isDown: false,
    /** Whoever is here gets refresh tokens, each good for one use, and these claims for them. */
    people: new Map<string, object>(),
    /** Changes the answer to a refresh, or with `refreshFault` gives another without spending the token. */
    editRefresh: (tokens): object => tokens,
    refreshFault: undefined as [number, object] | undefined,
    refreshTokens,
    /** Replaces fields of the discovery document. */
    discovery: {} as Record<string, unknown>,
    /** As in Keycloak, the client was not given these scopes. */
    refusedScopes: [] as string[],
    /** As in Keycloak, the person lacks the role for `offline_access`, which shows only when the code is redeemed. */
    refusesOfflineTokens: false,
    /** Plays the person at the provider's page, and returns the way back. */
    authorize(url, claims, { userinfo = undefined, mint = undefined } = {}) {
      const query = Object.fromEntries(new URL(url).searchParams);
      const code = randomUUID();
      codes.set(code, { query, claims, userinfo, mint });
      return (
        refuseScopes(url) ?? `${query.redirect_uri}?${new URLSearchParams({ code, state: query.state })}`
      );
    },
  };

  function refuseScopes(url) {
    const { scope, redirect_uri, state } = Object.fromEntries(new URL(url).searchParams);
    if (!scope.split(' ').some((each) => provider.refusedScopes.includes(each))) return undefined;
    return `${redirect_uri}?${new URLSearchParams({ error: 'invalid_scope', state })}`;
  }

  async function answer(request): Promise<[number, unknown]> {
    if (request.url === '/token') return issueTokens(request);
    if (request.url === '/keys') return [200, { keys: [provider.key.publicKey.export({ format: 'jwk' })] }];
    if (request.url === '/userinfo') return userinfos.get(request.headers.authorization) ?? [401, {}];
    if (request.url !== '/.well-known/openid-configuration') return [404, {}];
    const endpoints = {
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      jwks_uri: `${issuer}/keys`,
      userinfo_endpoint: `${issuer}/userinfo`,
    };
    return [200, { issuer, ...endpoints, ...provider.discovery }];
  }

  async function issueTokens(request): Promise<[number, unknown]> {
    const form = new URLSearchParams(await text(request));
    const basic = atob(request.headers.authorization?.slice('Basic '.length) ?? '').split(':');
    const [id, secret] = provider.discovery.token_endpoint_auth_methods_supported
      ? [form.get('client_id'), form.get('client_secret')]
      : basic.map((part) => decodeURIComponent(part.replaceAll('+', ' ')));
    if (id !== CLIENT.clientId || secret !== CLIENT.clientSecret)
      return [401, { error: 'invalid_client', error_description: `wrong secret ${secret}` }];
    if (form.get('grant_type') === 'refresh_token') return refresh(form.get('refresh_token'));
    const { query, claims, userinfo, mint } = codes.get(form.get('code')) ?? {};
    codes.delete(form.get('code'));
    const challenge = hash('sha256', form.get('code_verifier') ?? '', 'base64url');
    if (query?.code_challenge !== challenge || query.redirect_uri !== form.get('redirect_uri'))
      return [400, { error: 'invalid_grant' }];
    if (provider.refusesOfflineTokens && query.scope.includes('offline_access'))
      return [400, { error: 'not_allowed' }];
    return [200, await buildTokens({ nonce: query.nonce, ...claims }, userinfo, mint)];
  }

  async function refresh(token): Promise<[number, unknown]> {
    if (provider.refreshFault) return provider.refreshFault;
    const claims = provider.people.get(refreshTokens.get(token));
    if (!claims) return [400, { error: 'invalid_grant' }];
    refreshTokens.delete(token);
    return [200, await provider.editRefresh(await buildTokens(claims))];
  }

  async function buildTokens(claims, userinfo?, mint?) {
    const iat = Math.floor(Date.now() / 1000);
    const all = { iss: issuer, aud: CLIENT.clientId, iat, exp: iat + 300, ...claims };
    const access_token = randomUUID();
    userinfos.set(
      `Bearer ${access_token}`,
      userinfo === null ? [500, {}] : [200, { sub: all.sub, ...userinfo }],
    );
    const id_token = await (mint ? mint(all) : sign(all, provider.key.privateKey));
    const refresh_token = provider.people.has(all.sub) ? randomUUID() : undefined;
    if (refresh_token) refreshTokens.set(refresh_token, all.sub);
    return { token_type: 'Bearer', access_token, id_token, refresh_token };
  }

  return provider;
}
