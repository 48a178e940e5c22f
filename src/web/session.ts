// This module finds the dashboard session of a request, and checks the level of its user.
import type { Context } from 'hono';
import { findDashboardSession, type SessionUser } from '../auth/login/sessions.js';
import { digest } from '../platform/secrets.js';
import type { AppEnv, PageContext } from './context.js';
import { dashboardCookie } from './cookies.js';
import { readSameOriginForm } from './forms.js';
import { Problem } from './problem.js';
import { KEY_FIELD } from './script.js';
import { readSessionKey } from './session-key.js';

/** Ends a page's request with the way to sign in. */
export class SignInNeeded extends Error {}

/** On loopback the cookie alone is nobody: see `session-key.tsx`. */
export async function findSession(
  c: Context<AppEnv>,
  context: PageContext,
): Promise<SessionUser | undefined> {
  const { services } = context;
  const cookie = dashboardCookie(c, services.site, 'owner').get();
  const session = cookie === undefined ? undefined : await findDashboardSession(services, cookie);
  const lacksKey =
    session && services.site.isLoopback && digest(await readSessionKey(c, context)) !== session.keyHash;
  const visitor = lacksKey ? undefined : session;
  c.set('visitor', visitor);
  return visitor;
}

/** For showing a page. Whatever changes something needs `readVisitorForm`. */
export async function requireSession(c: Context<AppEnv>, context: PageContext): Promise<SessionUser> {
  const visitor = await findSession(c, context);
  if (!visitor) throw new SignInNeeded();
  // An open route names no levels, and a viewer may still not post to it in their own name.
  const { level } = visitor.user;
  const isAllowed = c.get('levels')?.includes(level) ?? (c.req.method !== 'POST' || level !== 'viewer');
  if (!isAllowed) throw levelIsTooLow(c, visitor);
  return visitor;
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
    { href: '/dashboard', label: 'Go to the dashboard' },
  );
}

/** A post from a `VisitorForm`. */
export async function readSessionForm(
  c: Context<AppEnv>,
  context: PageContext,
): Promise<{ visitor: SessionUser; form: URLSearchParams }> {
  const form = await readSameOriginForm(c, context);
  form.delete(KEY_FIELD);
  return { visitor: await requireSession(c, context), form };
}
