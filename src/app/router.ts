// The router checks each request's Host, chooses its site, and hands it to the MCP route, a feature's route or the
// web app.

import type { IncomingMessage } from 'node:http';
import type { Services } from '../auth/services.js';
import { RequestLimits } from '../endpoint/request-limits.js';
import { createMCPRoute } from '../endpoint/route.js';
import { createGuards, findBearerToken, type Guards } from '../http/guards.js';
import type { Router } from '../http/listener.js';
import { answerProbe, sendJSON } from '../http/responses.js';
import { isMCPPath } from '../http/site.js';
import { quote } from '../platform/text.js';
import { deriveLocalServices } from './open-services.js';
import type { Parts } from './parts.js';
import { createWebApp, createWebLimits } from './web-app.js';

const BAD_HOST = JSON.stringify({
  error: 'forbidden',
  error_description:
    'This Host is not allowed. The operator can set it as --public-url or add it to "allowedHosts".',
});
const NOT_FOUND = '{"error":"not_found"}';
const HINT_GAP_MS = 10_000;

export function createPublicRouter(parts: Parts, localOrigin: string | undefined): Router {
  const { services, features } = parts;
  const shared = createShared(parts);
  const webLimits = createWebLimits(parts);
  const routes = features.flatMap((feature) => Object.entries(feature.routes ?? {}));

  function routeSite(services: Services): Router {
    const serveMCP = createMCPRouter({ ...parts, services }, shared);
    const serveWebApp = createWebApp({ ...parts, services }, webLimits);
    return (request, response, path, labels) => {
      if (path === '/' && isNavigation(request))
        return void response.writeHead(302, { location: '/dashboard', 'cache-control': 'no-store' }).end();
      if (isMCPPath(path)) return serveMCP(request, response, path, labels);
      const [, route] =
        routes.find(([own]) => (own.endsWith('/') ? path.startsWith(own) : path === own)) ?? [];
      if (route) route(request, response, shared.hint);
      else if (path === '*') sendJSON(response, 404, NOT_FOUND);
      else void serveWebApp(request, response);
    };
  }

  function routeSites(): Router {
    const servePublic = routeSite(services);
    if (localOrigin === undefined || localOrigin === services.site.origin) return servePublic;
    const local = deriveLocalServices(services, localOrigin);
    const serveLocal = routeSite(local);
    return (request, response, path, labels) =>
      (local.site.isDialledDirectly(request) ? serveLocal : servePublic)(request, response, path, labels);
  }

  const router = checkHost(services, shared.guards, routeSites());
  return features.reduce((inner, feature) => feature.wrapRouter?.(inner) ?? inner, router);
}

/** Serves `/mcp` and nothing else. */
export function createPrivateRouter(parts: Parts): Router {
  const shared = createShared(parts);
  const serveMCP = checkHost(parts.services, shared.guards, createMCPRouter(parts, shared));
  return (request, response, path, labels) =>
    path === '/mcp' ? serveMCP(request, response, path, labels) : void response.writeHead(404).end();
}

/** A gateway has one of each of these, whatever sites it serves. */
function createShared({ config, services, listener: { connections } }: Parts) {
  const hint = createHint(services);
  const requestLimits = new RequestLimits({ limits: config.limits, connections, hint });
  return { guards: createGuards(services.site, config), hint, requestLimits };
}

function checkHost(services: Services, guards: Guards, next: Router): Router {
  const hint = createHint(services);
  return (request, response, path, labels) => {
    const { host } = request.headers;
    if (guards.isAllowedHost(host)) return next(request, response, path, labels);
    // `doctor` tries this guard with a name under .invalid, which no client uses.
    if (!host?.endsWith('.invalid'))
      hint(
        `refused a request for the host ${quote(host ?? '')}. ` +
          'If clients use that name, set it with --public-url or add it to "allowedHosts".',
      );
    sendJSON(response, 403, BAD_HOST);
  };
}

function createMCPRouter(
  { config: { limits }, services: { site, store }, endpoint }: Parts,
  { guards, hint, requestLimits }: ReturnType<typeof createShared>,
): Router {
  const serveMCP = createMCPRoute({ endpoint, site, guards, limits, hint }, requestLimits);
  return (request, response, path, labels) => {
    // During an outage, a challenge would send its client into a sign-in that cannot work.
    // The token is looked for first, because finding an outage on SQLite reads the disk.
    if (!findBearerToken(request.headers.authorization) && store.findOutage()) answerProbe(response, false);
    else serveMCP(request, response, path, labels);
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

/** Strangers can cause these warnings, so at most one is printed in each gap. */
function createHint({ clock, output }: Services): (message: string) => void {
  let quietUntil = 0;
  return (message) => {
    if (clock.monotonic() < quietUntil) return;
    quietUntil = clock.monotonic() + HINT_GAP_MS;
    output.warn(message);
  };
}
