import { addAccountsRoutes } from '../../../src/features/accounts/pages/routes.js';
import { createSSOPages } from '../../../src/features/sso/pages/index.js';
import { createTunnelPages } from '../../../src/features/tunnel/pages/index.js';
import { createWebhookPages } from '../../../src/features/webhooks/pages/index.js';
import { routePages } from '../../../src/web/app.js';

const anything = new Proxy(() => {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => '' : anything),
});

/** Declaring a route uses nothing of the pages' context. */
export const CONTEXT = { services: anything } as never;
export const FEATURES = [
  createTunnelPages(),
  createWebhookPages(anything),
  { addRoutes: addAccountsRoutes },
  createSSOPages(),
];

/** Who may use each route, as the routes declare it. */
export const ROUTE_ACCESS = Object.fromEntries(routePages(CONTEXT, FEATURES).access);
