// These are the OAuth routes that programs call: discovery, registration, tokens and revocation.
import type { IncomingMessage } from 'node:http';
import type { HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import { cors } from 'hono/cors';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { RateLimit } from '../../http/rate-limit.js';
import { isMCPPath } from '../../http/site.js';
import { describeFault } from '../../store/outage.js';
import type { Services } from '../services.js';
import { OAuthError } from './errors.js';
import { buildResourceMetadata, buildServerMetadata, RESOURCE_METADATA_PATH } from './metadata.js';
import { registerClient } from './registration.js';
import { answerTokenRequest, revokeToken } from './tokens.js';

interface OAuthRouteOptions {
  readonly services: Services;
  readonly limitRegistrations: RateLimit;
  /** Resolves to undefined for a body past `limits.formBytes`. */
  readForm(request: IncomingMessage): Promise<string | undefined>;
  /** Tells the operator of a fault that is not the caller's. */
  report(error: unknown, path: string): void;
}

type Env = { Bindings: HttpBindings };

const SERVER_METADATA_PATHS = [
  '/.well-known/oauth-authorization-server',
  '/.well-known/oauth-authorization-server/mcp',
  '/.well-known/oauth-authorization-server/mcp/:name',
  '/.well-known/openid-configuration',
];

/** The routes accept any origin, because they take no cookie. */
export function createOAuthRoutes(options: OAuthRouteOptions): Hono<Env> {
  const { services, readForm, report, limitRegistrations } = options;
  const app = new Hono<Env>();
  const anyOrigin = cors({
    allowMethods: ['GET', 'POST'],
    exposeHeaders: ['WWW-Authenticate', 'Retry-After'],
    maxAge: 600,
  });

  app.use('/.well-known/*', anyOrigin);
  app.on('GET', SERVER_METADATA_PATHS, (c) =>
    c.json(buildServerMetadata(services.site, services.clientDocuments !== undefined)),
  );
  app.get(`${RESOURCE_METADATA_PATH}/*`, async (c, next) => {
    const mcpPath = new URL(c.req.url).pathname.slice(RESOURCE_METADATA_PATH.length) || '/';
    if (!isMCPPath(mcpPath)) return next();
    return c.json(buildResourceMetadata(services.site, c.req.header('host'), mcpPath));
  });

  function post(
    paths: readonly string[],
    answer: (c: Context<Env>, body: string) => Promise<Response>,
  ): void {
    for (const path of paths) {
      app.all(path, anyOrigin, async (c) => {
        c.header('cache-control', 'no-store');
        if (c.req.method !== 'POST') {
          c.header('allow', 'POST, OPTIONS');
          return refuse(c, 405, 'invalid_request', 'Use POST.');
        }
        const body = await readForm(c.env.incoming);
        if (body !== undefined) return answer(c, body);
        return refuse(
          c,
          413,
          'invalid_request',
          `The body is larger than ${services.config.limits.formBytes} bytes (limits.formBytes).`,
        );
      });
    }
  }

  // Clients whose discovery failed guess the short paths.
  post(['/oauth2/register', '/register'], async (c, body) => {
    const wait = limitRegistrations(c.env.incoming);
    if (wait === 0) return c.json(await registerClient(services, parseRegistration(body)), 201);
    c.header('retry-after', String(wait));
    const description = `Too many registrations from this address (limits.registrationsPerMinute). Try again in ${wait} s.`;
    return refuse(c, 429, 'temporarily_unavailable', description);
  });
  post(['/oauth2/token', '/token'], async (c, body) => {
    const { tokens, onSent } = await answerTokenRequest(
      services,
      parseForm(body),
      c.req.header('authorization'),
    );
    c.env.outgoing.once('finish', () => onSent().catch((error) => report(error, c.req.path)));
    return c.json(tokens);
  });
  post(['/oauth2/revoke'], async (c, body) => {
    await revokeToken(services, parseForm(body), c.req.header('authorization'));
    return c.json({});
  });

  return app.onError((error, c) => {
    if (!(error instanceof OAuthError)) {
      report(error, c.req.path);
      c.header('retry-after', '1');
      return refuse(c, 503, 'temporarily_unavailable', describeFault(error));
    }
    if (error.error === 'invalid_client') c.header('www-authenticate', 'Basic realm="gatehouse"');
    return refuse(c, error.error === 'invalid_client' ? 401 : 400, error.error, error.message);
  });
}

function refuse(c: Context, status: ContentfulStatusCode, error: string, description: string): Response {
  return c.json({ error, error_description: description }, status);
}

function parseForm(body: string): URLSearchParams {
  if (body.startsWith('{'))
    throw new OAuthError('invalid_request', 'Send application/x-www-form-urlencoded, not JSON.');
  return new URLSearchParams(body);
}

function parseRegistration(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    throw new OAuthError(
      'invalid_client_metadata',
      'The body is not valid JSON. Send the registration as a JSON object.',
    );
  }
}
