// The router takes each route together with who may use it, and checks that before it runs the route's handler.
import { type Context, Hono, type Next } from 'hono';
import type { Level } from '../access/users/user.js';
import { countUserChange } from '../admin/users.js';
import type { SessionUser } from '../auth/login/sessions.js';
import type { AppEnv, NavItem, NavLink, PageContext } from './context.js';
import { readSameOriginForm } from './forms.js';
import { Problem } from './problem.js';
import { runOnce } from './run-once.js';
import { findSession, readSessionPost, requireSession, type SessionPost } from './session.js';
import { askForSessionKey, takeSessionKey } from './session-key.js';

export const EVERYONE: readonly Level[] = ['admin', 'member', 'viewer'];
/** These users may have things of their own. For a member, the route must find only that member's. */
export const ADMINS_AND_MEMBERS: readonly Level[] = ['admin', 'member'];
/** These users look at the whole gateway. */
export const ADMINS_AND_VIEWERS: readonly Level[] = ['admin', 'viewer'];
export const ADMINS: readonly Level[] = ['admin'];

/** An open route needs no session, and checks a proof of its own. */
interface OpenRoute<Path> {
  readonly path: Path;
  readonly access: 'open';
  /** Whether it counts towards `limits.memberChangesPerDay`. A revocation never does, so that none is refused. */
  readonly isCounted?: boolean;
}

interface SessionRoute<Path> extends Omit<OpenRoute<Path>, 'access'> {
  /** The levels that may use the route. */
  readonly access: readonly Level[];
  readonly nav?: NavItem;
}

type Route = OpenRoute<string> | SessionRoute<string>;
type Answer = Response | Promise<Response>;
type OpenHandler<Path extends string> = (c: Context<AppEnv, Path>, next: Next) => Answer | Promise<unknown>;
type SessionHandler<Path extends string, Given> = (c: Context<AppEnv, Path>, given: Given) => Answer;

export class Router {
  readonly app = new Hono<AppEnv>();
  /** Says who may use each route, by its method and path. */
  readonly access = new Map<string, Route['access']>();
  readonly #navigation: NavLink[] = [];
  readonly #context: PageContext;

  constructor(context: PageContext) {
    this.#context = context;
  }

  get<Path extends string>(route: OpenRoute<Path>, handler: OpenHandler<Path>): void;
  get<Path extends string>(route: SessionRoute<Path>, handler: SessionHandler<Path, SessionUser>): void;
  get(route: Route, handler: SessionHandler<string, never> | OpenHandler<string>): void {
    this.#add('GET', route, handler);
  }

  /** Unless the route is open, its handler runs only for a form that came from one of our own pages, and only once. */
  post<Path extends string>(route: OpenRoute<Path>, handler: OpenHandler<Path>): void;
  post<Path extends string>(route: SessionRoute<Path>, handler: SessionHandler<Path, SessionPost>): void;
  post(route: Route, handler: SessionHandler<string, never> | OpenHandler<string>): void {
    this.#add('POST', route, handler);
  }

  #add(method: 'GET' | 'POST', route: Route, handler: (c: Context<AppEnv>, given: never) => unknown): void {
    const context = this.#context;
    const { path, access, isCounted } = route;
    this.access.set(`${method} ${path}`, access);
    if (route.access !== 'open' && route.nav) {
      this.#navigation.push({ ...route.nav, path, levels: route.access });
      this.#navigation.sort((a, b) => a.position - b.position);
    }
    // The overloads of `get` and `post` pair each kind of route with what its handler is given.
    const run = handler as SessionHandler<string, Next | SessionUser | SessionPost>;

    this.app.on(method, path, async (c, next) => {
      if (!access) throw new Error(`"${method} ${path}" does not say who may use it`);
      c.set('navigation', this.#navigation);
      if (takeSessionKey(c, context) === 'missing') return askForSessionKey(c);
      if (access === 'open') {
        if (isCounted) await limitChanges(c, context, await findSession(c, context));
        return run(c, next);
      }
      const session = await requireSession(c, context, access);
      if (method === 'GET') return run(c, session);
      const post = await readSessionPost(c, context, access);
      return runOnce(c, context, post, async () => {
        if (isCounted) await limitChanges(c, context, session);
        return run(c, post);
      });
    });
  }
}

async function limitChanges(
  c: Context<AppEnv>,
  context: PageContext,
  session: SessionUser | undefined,
): Promise<void> {
  if (!session) return;
  // Another site's post must not use up the day's changes.
  await readSameOriginForm(c, context);
  const limit = context.services.config.limits.memberChangesPerDay;
  if (await countUserChange(context.services, session.userID, limit)) return;
  throw new Problem(
    429,
    'That is too many changes for one day',
    `Nothing was changed. A member can create tokens, answer sign-ins, edit grants and decide calls ${limit} times a day (limits.memberChangesPerDay). Revoking still works. Ask an admin, or try again after 00:00 UTC.`,
  );
}
