import { Hono } from 'hono';
import type { AuthContext } from '../auth/context.js';
import type { Config } from '../config/config.js';
import type { Catalog } from '../gateway/catalog.js';
import type { Gateway } from '../gateway/gateway.js';
import { messageOf } from '../platform/operator-error.js';
import { createPages } from '../web/create-pages.js';
import type { AppEnv } from '../web/page-context.js';
import { createOAuthRoutes } from './oauth-routes.js';
import { createGuessLimit, createRateLimit } from './rate-limit.js';
import { ClientGone, readBody } from './read-body.js';
import type { FindWebhooks } from './webhook-routes.js';

const CHALLENGES_PER_MINUTE = 120;

/** Every route but MCP and the probes. What is not listed here does not exist. */
export function createApp(
  config: Config,
  auth: AuthContext,
  catalog: Catalog,
  gateway: Gateway,
  webhooks: FindWebhooks,
): Hono<AppEnv> {
  const { limits, trustedProxies } = config;
  const { output } = auth;
  const readForm = (request: AppEnv['Bindings']['incoming']) => readBody(request, limits.formBytes);
  const report = (error: unknown, path: string): void => {
    if (!(error instanceof ClientGone)) output.warn(`a request to ${path} failed: ${messageOf(error)}`);
  };

  const limitRegistrations = createRateLimit(
    'registrations',
    limits.registrationsPerMinute,
    trustedProxies,
    auth,
  );
  const limitSignIns = createRateLimit('sign-ins', limits.signInsPerMinute, trustedProxies, auth);
  const limitOwnerSignIns = createRateLimit('owner-sign-ins', limits.signInsPerMinute, trustedProxies, auth);
  const limitChallenges = createRateLimit('challenges', CHALLENGES_PER_MINUTE, trustedProxies, auth);
  return new Hono<AppEnv>()
    .route('/', createOAuthRoutes({ auth, readForm, report, limitRegistrations }))
    .route(
      '/',
      createPages({
        auth,
        catalog,
        gateway,
        webhooks,
        readForm,
        report,
        limitSignIns,
        limitOwnerSignIns,
        limitChallenges,
        limitGuesses: createGuessLimit(limits.signInsPerMinute, trustedProxies, auth),
      }),
    )
    .notFound((c) => c.json({ error: 'not_found', error_description: 'MCP is served at /mcp.' }, 404));
}
