// The router checks who may use a route before it runs the route.
import { type Context, Hono } from 'hono';
import { tryCountChange } from '../access/users/change-limit.js';
import type { AppEnv, PageContext } from './context.js';
import { readSameOriginForm } from './forms.js';
import { Problem } from './problem.js';
import { COUNTED_ROUTES, ROUTE_ACCESS } from './route-access.js';
import { findSession, requireSession } from './session.js';
import { askForSessionKey, takeSessionKey } from './session-key.js';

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
        await requireSession(c, context);
      }
      if (COUNTED_ROUTES.has(`${method} ${path}`)) await limitChanges(c, context);
      return handler(c, next);
    });
  }
  return app;
}

async function limitChanges(c: Context<AppEnv>, context: PageContext): Promise<void> {
  const visitor = c.get('visitor') ?? (await findSession(c, context));
  if (!visitor) return;
  // Another site's post must not use up the allowance.
  await readSameOriginForm(c, context);
  const { store, clock, config } = context.services;
  const limit = config.limits.memberChangesPerDay;
  if (await tryCountChange(store.db, visitor.userID, limit, clock.now())) return;
  throw new Problem(
    429,
    'That is too many changes for one day',
    `Nothing was changed. A member can create tokens, answer sign-ins, edit grants and decide calls ${limit} times a day (limits.memberChangesPerDay). Revoking still works. Ask an admin, or try again after 00:00 UTC.`,
  );
}
