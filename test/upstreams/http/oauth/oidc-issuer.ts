import { generateKeyPairSync } from 'node:crypto';
import Provider from 'oidc-provider';
import { listen } from './remote-server.js';

/** oidc-provider under a path, whose users consent to whatever is asked. The cookie `who` names one, or else it is `ada`. */
export async function setupOIDCIssuer(clients = []) {
  const { server, origin } = await listen(undefined);
  const url = `${origin}/tenant`;
  const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
  const provider = new Provider(url, {
    clients,
    jwks: { keys: [key] },
    cookies: { keys: ['for tests'] },
    scopes: ['openid', 'offline_access', 'notes'],
    ttl: { AccessToken: 3600, RefreshToken: 86_400, Grant: 86_400, Interaction: 600, Session: 600 },
    rotateRefreshToken: true,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      resourceIndicators: { getResourceServerInfo: () => ({ scope: 'notes', accessTokenFormat: 'opaque' }) },
    },
  });

  const answer = provider.callback();
  server.on('request', async (request, response) => {
    if (request.url.startsWith('/interaction/')) return consent(request, response);
    if (!request.url.startsWith('/tenant/')) return response.writeHead(404).end();
    Object.assign(request, { originalUrl: request.url, url: request.url.slice('/tenant'.length) });
    answer(request, response);
  });

  async function consent(request, response) {
    const { params } = await provider.interactionDetails(request, response);
    const accountId = /\bwho=([\w-]+)/.exec(request.headers.cookie)?.[1] ?? 'ada';
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, 'notes');
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  }

  const issued = { access: [], refresh: [] };
  provider.on('access_token.saved', (token) => issued.access.push(token));
  provider.on('refresh_token.saved', (token) => issued.refresh.push(token));
  return {
    url,
    issued,
    identify: async (token) => (await provider.AccessToken.find(token))?.accountId,
    revoke: (kind, who?) =>
      Promise.all(
        issued[kind].filter(({ accountId }) => !who || accountId === who).map((token) => token.destroy()),
      ),
  };
}

/** Follows redirects with cookies, as a browser does, and returns the last page, or the first URL that has `stopAt`. */
export async function browse(link, { who = 'ada', stopAt = undefined } = {}) {
  const cookies = new Map([['who', `who=${who}`]]);
  for (let url = link; ; ) {
    const cookie = [...cookies.values()].join('; ');
    const response = await fetch(url, { redirect: 'manual', headers: { cookie } });
    for (const line of response.headers.getSetCookie()) cookies.set(line.split('=')[0], line.split(';')[0]);
    const page = await response.text();
    if (!response.headers.has('location')) return page;
    url = new URL(response.headers.get('location'), url);
    if (stopAt && url.pathname.includes(stopAt)) return url.href;
  }
}
