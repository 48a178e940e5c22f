import { routePages } from '../../../src/web/app.js';

/** Stands in for the pages' context, of which declaring a route uses nothing. */
export const anything = new Proxy(() => {}, {
  get: (_, key) => (key === Symbol.toPrimitive ? () => '' : anything),
});

/** Who may use each route, as the routes declare it. */
export const ROUTE_ACCESS = Object.fromEntries(routePages(anything).access);
