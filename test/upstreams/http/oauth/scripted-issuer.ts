import { text } from 'node:stream/consumers';
import { listen, sendJSON } from './remote-server.js';

/** An authorization server that approves everything, and misbehaves when a test tells it to. */
export async function setupScriptedIssuer(metadata = {}) {
  let issued = 0;
  const { origin } = await listen(async (request, response) => {
    const body = await text(request);
    issuer.requests.push({ url: request.url, headers: request.headers, body });
    if (request.url === '/register') {
      if (issuer.register) return sendJSON(response, ...issuer.register(JSON.parse(body)));
      return sendJSON(response, 201, {
        ...JSON.parse(body),
        client_id: 'made',
        client_secret: 'made-secret',
      });
    }
    if (request.url === '/token') {
      if (await issuer.intercept?.(response, issuer.requests.at(-1))) return;
      issued++;
      const tokens = { access_token: `access-${issued}`, refresh_token: `refresh-${issued}` };
      return sendJSON(response, 200, { token_type: 'Bearer', expires_in: 3600, ...tokens, ...issuer.answer });
    }
    if (!issuer.publishesAt(request.url)) return response.end('<html>Welcome</html>');
    sendJSON(response, 200, {
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
      authorization_response_iss_parameter_supported: true,
      ...issuer.metadata,
    });
  });

  const issuer = {
    origin,
    requests: [],
    /** Fields that replace those of the metadata. */
    metadata,
    publishesAt: (_path) => true,
    /** Gives the status and the body of the answer to a registration. */
    register: undefined as ((client) => [number, object]) | undefined,
    /** Fields that replace those of a token answer. */
    answer: {},
    /** Answers a token request itself, if it returns anything. */
    intercept: undefined,
    identify: (token) => token === `access-${issued}` && 'ada',
    tokenForms: () =>
      issuer.requests
        .filter(({ url }) => url === '/token')
        .map(({ body }) => Object.fromEntries(new URLSearchParams(body))),
    /** The address to which a browser that opened the link would return. */
    approve(link, params = {}) {
      const asked = new URL(link).searchParams;
      const query = Object.entries({ code: 'the-code', state: asked.get('state'), iss: origin, ...params });
      const search = new URLSearchParams(query.filter(([, value]) => value !== undefined));
      return new URL(`${asked.get('redirect_uri')}?${search}`);
    },
  };
  return issuer;
}
