// These routes sign a browser in to the dashboard with a login link, and sign it out.
import type { Context } from 'hono';
import { findLinkUser, LOGIN_LINK_MS, SIGN_IN_PATH } from '../../../auth/login/links.js';
import {
  type BrowserProof,
  DASHBOARD_SESSION_MS,
  endDashboardSessions,
  findDashboardSession,
  startSessionByLink,
} from '../../../auth/login/sessions.js';
import { findSignIn } from '../../../auth/oauth/sign-ins.js';
import type { AppEnv, PageContext } from '../../context.js';
import { dashboardCookie } from '../../cookies.js';
import { readSameOriginForm } from '../../forms.js';
import { redirect, render } from '../../layout.js';
import { setNotice } from '../../notice.js';
import { Problem, ProblemPage } from '../../problem.js';
import { EVERYONE, type Router } from '../../router.js';
import { findSession } from '../../session.js';
import { findSignInMethods } from './methods.js';
import { LinkPage, SignedInPage, SignInPage } from './pages.js';
import { toReturnPath } from './return-path.js';

const DEAD_LINK = 'That link has been used, has expired or is incomplete. Get a new one.';

export function addSignInRoutes(router: Router, context: PageContext): void {
  const { services } = context;
  const { site } = services;

  async function showLink(c: Context<AppEnv>, secret: string, next: string | undefined): Promise<Response> {
    const current = (await findSession(c, context))?.userID;
    const userID = await findLinkUser(services, secret);
    if (userID !== undefined)
      return render(c, <LinkPage site={site} secret={secret} userID={userID} current={current} />);
    if (current === undefined) return showSignIn(c, context, { next, error: DEAD_LINK }, 400);
    const advice = `It has been used, has expired or is incomplete. You are still signed in as ${current}.`;
    return render(c, <ProblemPage problem={new Problem(400, 'That link no longer works', advice)} />, 400);
  }

  for (const path of ['/dashboard', '/dashboard/']) {
    router.get({ path, access: 'open' }, async (c) =>
      (await findSession(c, context))
        ? redirect(c, '/dashboard/home')
        : showSignIn(c, context, { next: '/dashboard' }),
    );
  }

  router.get({ path: SIGN_IN_PATH, access: 'open' }, async (c) => {
    const secret = c.req.query('link');
    if (secret === undefined) {
      const next = toReturnPath(c.req.query('next'));
      return (await findSession(c, context)) ? redirect(c, next) : showSignIn(c, context, { next });
    }
    const response = await showLink(c, secret, dashboardCookie(c, site, 'next').get());
    // This URL holds the secret, which must not be in a Referer even to ourselves: a proxy may log that.
    response.headers.set('referrer-policy', 'strict-origin');
    return response;
  });

  router.post({ path: SIGN_IN_PATH, access: 'open' }, async (c) => {
    const form = await readSameOriginForm(c, context);
    const next = form.get('next') || dashboardCookie(c, site, 'next').get();
    const given = (form.get('link') ?? '').trim();
    const secret = URL.parse(given)?.searchParams.get('link') ?? given;
    const current = (await findSession(c, context))?.userID;
    // Another user's link replaces a session only from the page that has named both users.
    const mayReplace =
      current === undefined || [form.get('replaces'), await findLinkUser(services, secret)].includes(current);
    const proof = mayReplace && (await startSessionByLink(services, secret));
    return proof ? completeSignIn(c, context, proof, next) : showLink(c, secret, next);
  });

  router.post({ path: '/dashboard/sign-out', access: EVERYONE }, async (c, { session, form }) => {
    await endDashboardSessions(services, session, form.get('which') === 'all' ? 'all' : 'this');
    dashboardCookie(c, site, 'owner').clear();
    return redirect(c, '/dashboard');
  });
}

/** Answers a request that needed a signed-in user. A post is not sent again, so it returns to its page. */
export function askToSignIn(c: Context<AppEnv>, context: PageContext): Response | Promise<Response> {
  if (c.req.method !== 'POST') {
    return redirect(c, `${SIGN_IN_PATH}?${new URLSearchParams({ next: toReturnPath(c.req.url) })}`);
  }
  const error = 'Nothing was changed, because this browser is not signed in. Sign in and try again.';
  return showSignIn(c, context, { next: c.req.header('referer'), error }, 403);
}

export async function showSignIn(
  c: Context<AppEnv>,
  context: PageContext,
  { next: wanted, error }: { next: string | null | undefined; error?: string },
  status: 200 | 400 | 403 = 200,
): Promise<Response> {
  const { site } = context.services;
  const next = toReturnPath(wanted);
  // A link from the terminal opens in another tab, which knows where the person was going only by this.
  // On loopback other servers would see it, so there the pages' script keeps it.
  if (next !== '/dashboard' && !site.isLoopback) dashboardCookie(c, site, 'next').set(next, LOGIN_LINK_MS);
  const methods = await findSignInMethods(c, context, next);
  return render(
    c,
    <SignInPage site={site} next={next} methods={methods} error={error} />,
    status,
    methods.assets,
  );
}

/** Signs in the browser of someone who has just proved who they are. */
export async function completeSignIn(
  c: Context<AppEnv>,
  context: PageContext,
  proof: BrowserProof,
  wanted: string | null | undefined,
): Promise<Response> {
  const { site } = context.services;
  let next = toReturnPath(wanted);
  if (await isClosedConsent(context, next, proof)) {
    next = '/dashboard';
    const text =
      'You are signed in. The app that was waiting has timed out or been answered. If you still want it, connect again from the app.';
    setNotice(c, context, { role: 'status', text });
  }
  dashboardCookie(c, site, 'owner').set(proof.cookie, DASHBOARD_SESSION_MS);
  dashboardCookie(c, site, 'next').clear();
  return site.isLoopback ? render(c, <SignedInPage ownerKey={proof.key} next={next} />) : redirect(c, next);
}

/** Whether this is the consent page of a request that the newly signed-in user can no longer answer. */
async function isClosedConsent(
  { services }: PageContext,
  path: string,
  proof: BrowserProof,
): Promise<boolean> {
  const { pathname, searchParams } = new URL(path, services.site.origin);
  if (pathname !== '/consent') return false;
  const signIn = await findSignIn(services, searchParams.get('request') ?? '');
  const session = await findDashboardSession(services, proof.cookie);
  return !signIn || (signIn.keyHash !== null && signIn.userID !== session?.userID);
}
