import { Hono } from 'hono';
import type { AppEnv, PageContext } from './page-context.js';
import { ROUTE_ACCESS } from './route-access.js';
import { requireVisitor } from './session/require-visitor.js';
import { askForSessionKey, takeSessionKey } from './session/session-key.js';

/** The same routes, each behind the check of its line in `ROUTE_ACCESS`. */
export function guardRoutes(unguarded: Hono<AppEnv>, context: PageContext): Hono<AppEnv> {
  const app = new Hono<AppEnv>();
  for (const { method, path, handler } of unguarded.routes) {
    const access = ROUTE_ACCESS[`${method} ${path}`];
    app.on(method, path, async (c, next) => {
      if (!access) throw new Error(`"${method} ${path}" has no line in src/web/route-access.ts`);
      if (takeSessionKey(c, context) === 'missing') return askForSessionKey(c);
      if (access !== 'open') {
        c.set('levels', access);
        await requireVisitor(c, context);
      }
      return handler(c, next);
    });
  }
  return app;
}
