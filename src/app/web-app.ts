// The web app serves the OAuth routes and the pages.

import type { RequestListener } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { createOAuthRoutes } from '../auth/oauth/routes.js';
import { createGuessLimit, createRateLimit } from '../http/rate-limit.js';
import { ClientGone, readBody } from '../http/request-body.js';
import { messageOf } from '../platform/operator-error.js';
import { createPages } from '../web/app.js';
import type { AppEnv } from '../web/context.js';
import type { Parts } from './parts.js';

const CHALLENGES_PER_MINUTE = 120;

/** The sites share these, so that no Host header earns a second allowance. */
export function createWebLimits({ config: { limits, trustedProxies }, services }: Parts) {
  const limit = (name: string, perMinute: number) =>
    createRateLimit(name, perMinute, trustedProxies, services);
  return {
    limitRegistrations: limit('registrations', limits.registrationsPerMinute),
    limitSignIns: limit('sign-ins', limits.signInsPerMinute),
    limitSessionSignIns: limit('owner-sign-ins', limits.signInsPerMinute),
    limitChallenges: limit('challenges', CHALLENGES_PER_MINUTE),
    limitGuesses: createGuessLimit(limits.signInsPerMinute, trustedProxies, services),
  };
}

/** Gets every request that no other route takes. A path that is not listed here does not exist. */
export function createWebApp(
  { config: { limits }, services, features, servers, endpoint }: Parts,
  { limitRegistrations, ...pageLimits }: ReturnType<typeof createWebLimits>,
): RequestListener {
  const readForm = async (request: AppEnv['Bindings']['incoming']) =>
    (await readBody(request, limits.formBytes))?.toString();
  const report = (error: unknown, path: string): void => {
    if (!(error instanceof ClientGone))
      services.output.warn(`a request to ${path} failed: ${messageOf(error)}`);
  };
  const pages = createPages(
    {
      services,
      catalog: servers.catalog,
      gateway: endpoint.gateway,
      readForm,
      report,
      ...pageLimits,
    },
    features.flatMap(({ pages }) => pages ?? []),
  );
  const app = new Hono<AppEnv>()
    .route('/', createOAuthRoutes({ services, readForm, report, limitRegistrations }))
    .route('/', pages)
    .notFound((c) => c.json({ error: 'not_found', error_description: 'MCP is served at /mcp.' }, 404));
  return getRequestListener(app.fetch, { overrideGlobalObjects: false });
}
