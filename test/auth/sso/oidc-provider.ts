import { generateKeyPairSync } from 'node:crypto';
import { text } from 'node:stream/consumers';
import Provider from 'oidc-provider';
import { startWebServer } from '../../harness/browser.js';
import { CLIENT } from './mock-provider.js';

// Its own development pages load a font from the internet.
const LOGIN_PAGE = `<!doctype html><title>Acme</title><form method="post"><label>Login <input name="login"></label><button>Sign in</button></form>`;

/**
 * oidc-provider on 127.0.0.1, which is another site than the gateway's localhost. It keeps every claim but
 * `sub` out of its ID tokens, as the specification has it. `register` comes once the gateway has its port.
 */
export async function startOIDCProvider(people: Record<string, object>) {
  let provider: Provider;
  const { origin: issuer } = await startWebServer(async (request, response) => {
    if (!request.url.startsWith('/interaction/')) return provider.callback()(request, response);
    if (request.method === 'GET') return response.setHeader('content-type', 'text/html').end(LOGIN_PAGE);
    const accountId = new URLSearchParams(await text(request)).get('login');
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  });

  function register(redirectURI: string) {
    const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });
    provider = new Provider(issuer, {
      clients: [
        {
          client_id: CLIENT.clientId,
          client_secret: CLIENT.clientSecret,
          redirect_uris: [redirectURI],
          grant_types: ['authorization_code', 'refresh_token'],
        },
      ],
      jwks: { keys: [key] },
      cookies: { keys: ['for tests'] },
      pkce: { required: () => true },
      claims: { email: ['email', 'email_verified'], profile: ['preferred_username'], groups: ['groups'] },
      rotateRefreshToken: true,
      ttl: {
        AccessToken: 600,
        IdToken: 600,
        RefreshToken: 86_400,
        Grant: 86_400,
        Interaction: 600,
        Session: 600,
      },
      findAccount: (_, sub) => people[sub] && { accountId: sub, claims: () => ({ sub, ...people[sub] }) },
      features: { devInteractions: { enabled: false } },
    });
  }

  return { issuer, register };
}
