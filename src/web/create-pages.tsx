import { type Context, Hono } from 'hono';
import { UserSuspended } from '../access/users/suspension.js';
import { SIGN_IN_PATH } from '../auth/login-links.js';
import { addAccountsRoutes } from '../features/accounts/pages/accounts-routes.js';
import { addSSORoutes } from '../features/sso/pages/sso-routes.js';
import { addTunnelsRoutes } from '../features/tunnel/pages/tunnels-routes.js';
import { addWebhookEventRoutes } from '../features/webhooks/pages/event-routes.js';
import { addWebhookURLRoutes } from '../features/webhooks/pages/url-routes.js';
import { describeOutage } from '../store/outage.js';
import { OWNER_ID } from '../store/tables.js';
import { addAskRoutes } from './ask-routes.js';
import { addConsentRoutes } from './consent-routes.js';
import { addAccountRoutes } from './dashboard/account-routes.js';
import { addActivityRoutes } from './dashboard/activity-routes.js';
import { addAgentsRoutes } from './dashboard/agents-routes.js';
import { addClientsRoutes } from './dashboard/clients-routes.js';
import { addServersRoutes } from './dashboard/servers-routes.js';
import { addUsersRoutes } from './dashboard/users/users-routes.js';
import { addWaitingRoutes } from './dashboard/waiting-routes.js';
import { guardRoutes } from './guard-routes.js';
import { render } from './layout.js';
import type { AppEnv, PageContext } from './page-context.js';
import { Problem } from './problem.js';
import { ProblemPage } from './problem-page.js';
import { addPasskeyRoutes } from './session/passkey-routes.js';
import { findVisitor, SignInNeeded } from './session/require-visitor.js';
import { toReturnPath } from './session/return-path.js';
import { addSessionRoutes, askToSignIn } from './session/session-routes.js';
import { addSignInRoutes } from './sign-in-routes.js';
import { addUpstreamCallbackRoute } from './upstream-callback-route.js';

export function createPages(context: PageContext): Hono<AppEnv> {
  const app = new Hono<AppEnv>();
  addSignInRoutes(app, context);
  addConsentRoutes(app, context);
  addUpstreamCallbackRoute(
    app,
    context.services,
    async (c) => (await findVisitor(c, context))?.userID === OWNER_ID,
  );
  addAskRoutes(app, context);
  addWaitingRoutes(app, context);
  addServersRoutes(app, context);
  addTunnelsRoutes(app, context);
  addWebhookURLRoutes(app, context);
  addWebhookEventRoutes(app, context);
  addActivityRoutes(app, context);
  addSessionRoutes(app, context);
  addPasskeyRoutes(app, context);
  addAccountRoutes(app, context);
  addAccountsRoutes(app, context);
  addSSORoutes(app, context);
  addClientsRoutes(app, context);
  addAgentsRoutes(app, context);
  addUsersRoutes(app, context);
  app.get('/dashboard/*', () => {
    const link = { href: '/dashboard', label: 'Go to the dashboard' };
    throw new Problem(404, 'There is no such page', 'Its address was mistyped, cut or changed.', link);
  });

  return guardRoutes(app, context).onError((error, c) => {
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

function describeFault(c: Context<AppEnv>, outage: string | undefined): Problem {
  if (!/^\/(dashboard|asks)\b/.test(c.req.path)) {
    const advice = `${outage ?? "The gateway's log says why."} Reload this page to try again, or connect again from the app.`;
    return new Problem(503, 'Something went wrong', advice);
  }
  const href = toReturnPath(c.req.method === 'POST' ? c.req.header('referer') : c.req.url);
  const advice = outage ?? 'The gateway could not finish that. Its log says why.';
  return new Problem(503, 'Something went wrong', advice, { href, label: 'Try again' });
}
