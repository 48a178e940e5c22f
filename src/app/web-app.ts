// The web app serves the OAuth routes and the pages.
import { Hono } from 'hono';
import { createOAuthRoutes } from '../auth/oauth/routes.js';
import type { Services } from '../auth/services.js';
import type { Config } from '../config/config.js';
import type { FindWebhooks } from '../features/webhooks/webhook-routes.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import type { Gateway } from '../gateway/gateway.js';
import { createGuessLimit, createRateLimit } from '../http/rate-limit.js';
import { ClientGone, readBody } from '../http/request-body.js';
import { messageOf } from '../platform/operator-error.js';
import { createPages } from '../web/app.js';
import type { AppEnv } from '../web/context.js';

const CHALLENGES_PER_MINUTE = 120;

/** Every route but MCP and the probes. What is not listed here does not exist. */
export function createWebApp(
  config: Config,
  services: Services,
  catalog: Catalog,
  gateway: Gateway,
  webhooks: FindWebhooks,
): Hono<AppEnv> {
  const { limits, trustedProxies } = config;
  const { output } = services;
  const readForm = (request: AppEnv['Bindings']['incoming']) => readBody(request, limits.formBytes);
  const report = (error: unknown, path: string): void => {
    if (!(error instanceof ClientGone)) output.warn(`a request to ${path} failed: ${messageOf(error)}`);
  };

  const limitRegistrations = createRateLimit(
    'registrations',
    limits.registrationsPerMinute,
    trustedProxies,
    services,
  );
  const limitSignIns = createRateLimit('sign-ins', limits.signInsPerMinute, trustedProxies, services);
  const limitOwnerSignIns = createRateLimit(
    'owner-sign-ins',
    limits.signInsPerMinute,
    trustedProxies,
    services,
  );
  const limitChallenges = createRateLimit('challenges', CHALLENGES_PER_MINUTE, trustedProxies, services);
  return new Hono<AppEnv>()
    .route('/', createOAuthRoutes({ services, readForm, report, limitRegistrations }))
    .route(
      '/',
      createPages({
        services,
        catalog,
        gateway,
        webhooks,
        readForm,
        report,
        limitSignIns,
        limitSessionSignIns: limitOwnerSignIns,
        limitChallenges,
        limitGuesses: createGuessLimit(limits.signInsPerMinute, trustedProxies, services),
      }),
    )
    .notFound((c) => c.json({ error: 'not_found', error_description: 'MCP is served at /mcp.' }, 404));
}
