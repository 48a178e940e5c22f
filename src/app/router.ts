// The router checks each request's Host, and hands the request to the MCP route, a feature's route or the web app.
import type { IncomingMessage } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { findBearerToken } from '../auth/bearer.js';
import type { Services } from '../auth/services.js';
import type { Config } from '../config/config.js';
import type { MCPEndpoint } from '../endpoint/context.js';
import { sendJSON } from '../endpoint/reply.js';
import { createMCPRoute } from '../endpoint/route.js';
import { type FindWebhooks, WEBHOOKS_OFF } from '../features/webhooks/webhook-routes.js';
import type { Catalog } from '../gateway/catalog/catalog.js';
import type { Connections } from '../http/connections.js';
import { createGuards } from '../http/guards.js';
import { answerProbe, type Router } from '../http/listener.js';
import { MCP_PATHS } from '../http/site.js';
import { serveUpgrade, type UpgradeRoutes } from '../http/upgrades.js';
import type { Clock } from '../platform/clock.js';
import type { Output } from '../platform/output.js';
import { quote } from '../platform/text.js';
import { createWebApp } from './web-app.js';

const BAD_HOST = JSON.stringify({
  error: 'forbidden',
  error_description:
    'This Host is not allowed. The operator can set it as --public-url or add it to "allowedHosts".',
});
const NOT_FOUND = '{"error":"not_found"}';

/** Checks the Host of every request, then hands it to the MCP route, a WebSocket's, the inbox, or to the app that has all the others. */
export function createRouter(
  config: Config,
  services: Services,
  edge: MCPEndpoint,
  catalog: Catalog,
  upgrades: UpgradeRoutes,
  findWebhooks: FindWebhooks,
  connections: Connections,
): Router {
  const { site, store, clock, output } = services;
  const guards = createGuards(site, config);
  const hintAtHost = createHint(clock, output);
  const hint = createHint(clock, output);
  const serveMCP = createMCPRoute({ edge, site, guards, connections, limits: config.limits, clock, hint });
  const serveApp = getRequestListener(
    createWebApp(config, services, catalog, edge.gateway, findWebhooks).fetch,
    {
      overrideGlobalObjects: false,
    },
  );

  return (request, response, path, labels) => {
    const { host } = request.headers;
    if (!guards.isAllowedHost(host)) {
      // No client uses a name under .invalid, where `doctor` takes its own to try this guard.
      if (!host?.endsWith('.invalid'))
        hintAtHost(
          `refused a request for the host ${quote(host ?? '')}. ` +
            'If clients use that name, set it with --public-url or add it to "allowedHosts".',
        );
      sendJSON(response, 403, BAD_HOST);
    } else if (path === '/' && isNavigation(request)) {
      response.writeHead(302, { location: '/dashboard', 'cache-control': 'no-store' }).end();
    } else if (MCP_PATHS.includes(path)) {
      // A challenge would send its client into a sign-in that cannot work.
      if (store.findOutage() && !findBearerToken(request.headers.authorization)) answerProbe(response, false);
      else void serveMCP(request, response, path, labels);
    } else if (path === '/forward' || path.startsWith('/hooks/')) {
      const webhooks = findWebhooks();
      if (!webhooks) sendJSON(response, 404, WEBHOOKS_OFF);
      else if (path === '/forward') serveUpgrade(webhooks.forwarding.route, request, response, hint);
      else webhooks.serveHook(request, response, hint);
    } else if (path === '/connect') {
      serveUpgrade(upgrades[path], request, response, hint);
    } else if (path === '*') {
      sendJSON(response, 404, NOT_FOUND);
    } else {
      void serveApp(request, response);
    }
  };
}

/** MCP clients probe `/` with GET too, and need the challenge. None of them asks for HTML alone. */
function isNavigation({ method, headers }: IncomingMessage): boolean {
  if (method !== 'GET' || headers.authorization !== undefined) return false;
  const accept = headers.accept ?? '';
  return (
    headers['sec-fetch-mode'] === 'navigate' ||
    (accept.startsWith('text/html') && !/json|event-stream/.test(accept))
  );
}

const HINT_GAP_MS = 10_000;

function createHint(clock: Clock, output: Output): (message: string) => void {
  let quietUntil = 0;
  return (message) => {
    if (clock.monotonic() < quietUntil) return;
    quietUntil = clock.monotonic() + HINT_GAP_MS;
    output.warn(message);
  };
}
