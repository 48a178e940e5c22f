// This module puts all pages into one app, and turns the errors that they throw into pages.
import type { Context, Hono } from 'hono';
import { UserSuspended } from '../access/users/suspension.js';
import { SIGN_IN_PATH } from '../auth/login/links.js';
import { describeOutage } from '../store/outage.js';
import { OWNER_ID } from '../store/tables.js';
import { CALLBACK_PATH } from '../upstreams/http/oauth/waiting-sign-ins.js';
import type { AppEnv, PageContext } from './context.js';
import { render } from './layout.js';
import type { PageParts } from './page-parts.js';
import { addAccountRoutes } from './pages/account/routes.js';
import { addActivityRoutes } from './pages/activity/routes.js';
import { addAgentsRoutes } from './pages/agents/routes.js';
import { addApprovalRoutes } from './pages/approval/routes.js';
import { addClientsRoutes } from './pages/clients/routes.js';
import { addConnectRoutes } from './pages/connect/routes.js';
import { addAuthorizeRoutes } from './pages/consent/authorize-routes.js';
import { addConsentRoutes } from './pages/consent/consent-routes.js';
import { addHomeRoutes } from './pages/home/routes.js';
import { addHostRoutes } from './pages/hosts/routes.js';
import { createCallbackHandler } from './pages/servers/oauth-callback.js';
import { addServersRoutes } from './pages/servers/routes.js';
import { addPasskeyRoutes } from './pages/sign-in/passkey-routes.js';
import { toReturnPath } from './pages/sign-in/return-path.js';
import { addSignInRoutes, askToSignIn } from './pages/sign-in/routes.js';
import { addUsersRoutes } from './pages/users/routes.js';
import { addWaitingRoutes } from './pages/waiting/routes.js';
import { DASHBOARD_LINK, Problem, ProblemPage } from './problem.js';
import { Router } from './router.js';
import { findSession, SignInNeeded } from './session.js';

/** This is all that a feature hands to the web pages: its own routes, and its parts of the core's pages. */
export interface FeaturePages extends PageParts {
  addRoutes(router: Router, context: PageContext): void;
}

export function createPages(
  core: Omit<PageContext, 'features'>,
  features: readonly FeaturePages[],
): Hono<AppEnv> {
  const context = { ...core, features };
  return routePages(context, features).app.onError((error, c) => {
    if (error instanceof SignInNeeded) return askToSignIn(c, context);
    if (error instanceof UserSuspended) {
      const link = { href: SIGN_IN_PATH, label: 'Back to signing in' };
      const problem = new Problem(403, 'This user is suspended', error.message, link);
      return render(c, <ProblemPage problem={problem} />, 403);
    }
    if (error instanceof Problem) return render(c, <ProblemPage problem={error} />, error.status);
    context.report(error, c.req.path);
    c.header('retry-after', '1');
    return render(c, <ProblemPage problem={describeFault(c, describeOutage(error))} />, 503);
  });
}

export function routePages(context: PageContext, features: readonly FeaturePages[]): Router {
  const router = new Router(context);
  addAuthorizeRoutes(router, context);
  addConsentRoutes(router, context);
  const isOwner = async (c: Context<AppEnv>) => (await findSession(c, context))?.userID === OWNER_ID;
  router.get({ path: CALLBACK_PATH, access: 'open' }, createCallbackHandler(context.services, isOwner));
  addHomeRoutes(router, context);
  addApprovalRoutes(router, context);
  addWaitingRoutes(router, context);
  addServersRoutes(router, context);
  addHostRoutes(router, context);
  addActivityRoutes(router, context);
  addSignInRoutes(router, context);
  addPasskeyRoutes(router, context);
  addAccountRoutes(router, context);
  addClientsRoutes(router, context);
  addConnectRoutes(router, context);
  addAgentsRoutes(router, context);
  addUsersRoutes(router, context);
  for (const feature of features) feature.addRoutes(router, context);
  router.get({ path: '/dashboard/*', access: 'open' }, () => {
    throw new Problem(
      404,
      'There is no such page',
      'Its address was mistyped, cut or changed.',
      DASHBOARD_LINK,
    );
  });
  return router;
}

function describeFault(c: Context<AppEnv>, outage: string | undefined): Problem {
  if (!/^\/(dashboard|asks)\b/.test(c.req.path)) {
    const advice = `${outage ?? "The gateway's log says why."} Reload this page to try again, or connect again from the app.`;
    return new Problem(503, 'Something went wrong', advice);
  }
  const href = toReturnPath(c.req.method === 'POST' ? c.req.header('referer') : c.req.url);
  const advice = outage ?? 'The gateway could not finish that. Its log says why.';
  return new Problem(503, 'Something went wrong', advice, { href, label: 'Try again' });
}
