// These routes take an app's authorization request, and check the approval code.
import type { Context } from 'hono';
import { SIGN_IN_PATH } from '../../../auth/login/links.js';
import { checkAuthorizationRequest } from '../../../auth/oauth/authorization-request.js';
import {
  describeDestination,
  enterCode,
  findSignIn,
  type SignIn,
  startSignIn,
} from '../../../auth/oauth/sign-ins.js';
import { plural } from '../../../platform/text.js';
import type { AppEnv, PageContext } from '../../context.js';
import { consentCookie } from '../../cookies.js';
import { readForm, readSameOriginForm } from '../../forms.js';
import { redirect, render } from '../../layout.js';
import { Problem, signInIsOver } from '../../problem.js';
import type { Router } from '../../router.js';
import { findSession } from '../../session.js';
import { findSignInMethods } from '../sign-in/methods.js';
import { CodePage } from './code-page.js';
import { viewerCannotConsent } from './consenting-user.js';

/** An authorization request leads to the code page, and the right code to consent. A signed-in user skips the code. */
export function addAuthorizeRoutes(router: Router, context: PageContext): void {
  const { services } = context;

  async function authorize(c: Context<AppEnv>): Promise<Response> {
    const query = c.req.method === 'POST' ? await readForm(c, context) : new URL(c.req.url).searchParams;
    const session = await findSession(c, context);
    if (session?.user.level === 'viewer') throw viewerCannotConsent(session.userID);
    const isSignedIn = session !== undefined;
    const admit = createAdmission(c, context, query, isSignedIn);
    const check = await checkAuthorizationRequest(services, query, { checkRateLimit: admit, isSignedIn });
    if (check.kind === 'redirect') return redirect(c, check.location);
    if (check.kind === 'refused') {
      const { failure, returnTo } = check;
      // A stranger's custom scheme could start any program on the device.
      const link =
        returnTo && /^https?:/.test(returnTo)
          ? { href: returnTo, label: `Return to ${describeDestination(returnTo)}` }
          : undefined;
      throw new Problem(400, 'This app cannot sign in', failure.message, link, failure.error);
    }
    admit();
    const id = await startSignIn(services, check.client, check.request, session);
    return redirect(
      c,
      `${services.site.originFor(c.req.header('host'))}/${isSignedIn ? 'consent' : 'login'}?request=${id}`,
    );
  }

  for (const path of ['/oauth2/authorize', '/authorize']) {
    router.get({ path, access: 'open' }, authorize);
    router.post({ path, access: 'open' }, authorize);
  }

  async function requireSignIn(c: Context<AppEnv>): Promise<SignIn> {
    const id = c.req.query('request');
    if (id === undefined) {
      const advice =
        'Signing in starts in your app: add this gateway to it, and it will bring you back here.';
      throw new Problem(400, 'Nothing is waiting here', advice, {
        href: '/dashboard',
        label: 'How to connect',
      });
    }
    const signIn = await findSignIn(services, id);
    if (!signIn) throw signInIsOver();
    return signIn;
  }

  async function showCodePage(c: Context<AppEnv>, signIn: SignIn, triesLeft?: number): Promise<Response> {
    const methods = await findSignInMethods(c, context, `/consent?request=${signIn.id}`);
    const page = (
      <CodePage signIn={signIn} origin={services.site.origin} methods={methods} triesLeft={triesLeft} />
    );
    return render(c, page, triesLeft === undefined ? 200 : 400, methods.assets);
  }

  router.get({ path: '/login', access: 'open' }, async (c) => {
    const signIn = await requireSignIn(c);
    const skipsCode = c.req.query('by') !== 'code' && (await findSession(c, context)) !== undefined;
    return skipsCode ? redirect(c, `/consent?request=${signIn.id}`) : showCodePage(c, signIn);
  });

  router.post({ path: '/login', access: 'open' }, async (c) => {
    const form = await readSameOriginForm(c, context);
    const signIn = await requireSignIn(c);
    // A reload sends a wrong code again, which must not use up another try.
    if (Number(form.get('triesLeft')) > signIn.triesLeft && signIn.triesLeft > 0)
      return showCodePage(c, signIn, signIn.triesLeft);
    const wait = context.limitGuesses(c.env.incoming);
    if (wait > 0) {
      c.header('retry-after', String(wait));
      const advice = `This code was not checked. Go back and enter it again in ${plural(wait, 'second')}.`;
      const link = linkToDashboard(context, `/consent?request=${signIn.id}`);
      throw new Problem(429, 'Too many codes were entered', advice, link);
    }
    const cookie = consentCookie(c, services.site, signIn.id);
    const outcome = await enterCode(services, signIn.id, form.get('code') ?? '', cookie.get());
    if (outcome.kind === 'over') throw signInIsOver();
    if (outcome.kind === 'right') {
      cookie.set(outcome.pass.cookie);
      return redirect(c, `/consent?request=${signIn.id}&key=${outcome.pass.key}`);
    }
    if (outcome.triesLeft > 0) return showCodePage(c, signIn, outcome.triesLeft);
    throw new Problem(
      400,
      'Too many wrong codes',
      'Go back to the app and connect again. That gives you a new code.',
    );
  });
}

/** Counts this request against its address, once however often it is called, and throws past the limit. */
function createAdmission(
  c: Context<AppEnv>,
  context: PageContext,
  query: URLSearchParams,
  isSignedIn: boolean,
): () => void {
  const limit = isSignedIn ? context.limitSessionSignIns : context.limitSignIns;
  let wait: number | undefined;
  return () => {
    wait ??= limit(c.env.incoming);
    if (wait === 0) return;
    c.header('retry-after', String(wait));
    const advice = `This address has started too many (limits.signInsPerMinute). Reload this page in ${plural(wait, 'second')}.`;
    const link = linkToDashboard(context, `/oauth2/authorize?${query}`);
    throw new Problem(429, 'Too many sign-ins', advice, isSignedIn ? undefined : link);
  };
}

/** A signed-in browser needs no code, and strangers cannot use up its rate limit. */
function linkToDashboard({ services }: PageContext, next: string): Problem['link'] {
  return {
    href: `${services.site.origin}${SIGN_IN_PATH}?${new URLSearchParams({ next })}`,
    label: 'Sign in to the dashboard to go on now',
  };
}
