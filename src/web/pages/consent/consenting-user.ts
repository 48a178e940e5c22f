// This module finds the user who may answer an authorization request in this browser.
import type { Context } from 'hono';
import type { User } from '../../../access/users/user.js';
import { findUserByID } from '../../../admin/users.js';
import { hasOtherUser } from '../../../auth/login/sessions.js';
import { claimSignIn, findSignIn, isProofFor, type SignIn } from '../../../auth/oauth/sign-ins.js';
import { KEY_FIELD } from '../../browser/shared.js';
import type { AppEnv, PageContext } from '../../context.js';
import { consentCookie } from '../../cookies.js';
import { Problem, signInIsOver } from '../../problem.js';
import { findSession } from '../../session.js';

export interface ConsentingUser {
  readonly signIn: SignIn;
  /** The new grant will belong to this user. */
  readonly user: User;
  /** Whether a signed-in user answers, and not whoever entered the code. */
  readonly isSignedIn: boolean;
  readonly isInTeam: boolean;
}

/** Whoever entered its code answers a request for `owner`. A signed-in user does for themselves, if they are first. */
export async function requireConsentingUser(
  c: Context<AppEnv>,
  context: PageContext,
  form?: URLSearchParams,
): Promise<ConsentingUser> {
  const { services } = context;
  const signIn = await findSignIn(services, c.req.query('request') ?? '');
  if (!signIn) throw signInIsOver();
  const proof = {
    cookie: consentCookie(c, services.site, signIn.id).get() ?? '',
    key: c.req.query('key') ?? '',
  };
  if (isProofFor(signIn, proof)) {
    const user = await findUserByID(services, signIn.userID);
    if (!user) throw signInIsOver();
    return { signIn, user, isSignedIn: false, isInTeam: await hasOtherUser(services, user.id) };
  }

  const session = await findSession(c, context);
  if (!session) {
    throw new Problem(
      403,
      'Enter the code first',
      'Only the browser in which the approval code was entered can answer this request. It must accept cookies.',
      { href: `/login?request=${signIn.id}`, label: 'Enter the code' },
    );
  }
  if (session.user.level === 'viewer') throw viewerCannotConsent(session.userID);
  form?.delete(KEY_FIELD);
  const claimed = await claimSignIn(services, signIn.id, session);
  if (!claimed) throw signInIsOver();
  return { signIn: claimed, user: session.user, isSignedIn: true, isInTeam: session.isInTeam };
}

export function viewerCannotConsent(userID: string): Problem {
  return new Problem(
    403,
    'A viewer cannot connect an app',
    `You are signed in as ${userID}, a viewer, who can look at the dashboard and use no tools. Ask an admin to make you a member, or sign in as someone else. Then connect again from the app.`,
    { href: '/dashboard/account', label: 'See your account' },
  );
}
