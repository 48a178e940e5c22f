// This module finds the dashboard session of a request, and checks the level of its user.
import type { Context } from 'hono';
import type { Level } from '../access/users/user.js';
import { findDashboardSession, type SessionUser } from '../auth/login/sessions.js';
import { digest } from '../platform/secrets.js';
import { KEY_FIELD } from './browser/shared.js';
import type { AppEnv, PageContext } from './context.js';
import { dashboardCookie } from './cookies.js';
import { readSameOriginForm } from './forms.js';
import { DASHBOARD_LINK, Problem } from './problem.js';
import { readSessionKey } from './session-key.js';

/** This error ends a request with the way to sign in. */
export class SignInNeeded extends Error {}

/** On loopback the cookie alone signs nobody in. `session-key.tsx` says why. */
export async function findSession(
  c: Context<AppEnv>,
  context: PageContext,
): Promise<SessionUser | undefined> {
  const { services } = context;
  const cookie = dashboardCookie(c, services.site, 'owner').get();
  const found = cookie === undefined ? undefined : await findDashboardSession(services, cookie);
  const lacksKey =
    found && services.site.isLoopback && digest(await readSessionKey(c, context)) !== found.keyHash;
  const session = lacksKey ? undefined : found;
  c.set('session', session);
  return session;
}

/** Throws unless the browser is signed in as a user of one of these levels. */
export async function requireSession(
  c: Context<AppEnv>,
  context: PageContext,
  levels: readonly Level[],
): Promise<SessionUser> {
  const session = await findSession(c, context);
  if (!session) throw new SignInNeeded();
  if (!levels.includes(session.user.level)) throw levelIsTooLow(c, session);
  return session;
}

function levelIsTooLow(c: Context<AppEnv>, { user }: SessionUser): Problem {
  const isViewer = user.level === 'viewer';
  const reason = isViewer
    ? 'a viewer, who changes nothing and sees nothing private'
    : 'a member, who manages only their own things';
  return new Problem(
    403,
    isViewer ? 'That is not for viewers' : 'That is not for members',
    `${c.req.method === 'POST' ? 'Nothing was changed. ' : ''}You are signed in as ${user.id}, ${reason}. An admin can change your level.`,
    DASHBOARD_LINK,
  );
}

/** A post from a `SessionForm`. */
export interface SessionPost {
  readonly session: SessionUser;
  readonly form: URLSearchParams;
}

/** Checks the session once the whole form has arrived, since the user's access may have ended meanwhile. */
export async function readSessionPost(
  c: Context<AppEnv>,
  context: PageContext,
  levels: readonly Level[],
): Promise<SessionPost> {
  const form = await readSameOriginForm(c, context);
  form.delete(KEY_FIELD);
  return { session: await requireSession(c, context, levels), form };
}
