import type { Context } from 'hono';
import { findDashboardSession, type Visitor } from '../../auth/dashboard-sessions.js';
import { digest } from '../../platform/secrets.js';
import type { AppEnv, PageContext } from '../page-context.js';
import { Problem } from '../problem.js';
import { readOwnForm } from '../read-form.js';
import { siteCookie } from '../site-cookie.js';

/** Ends a page's request with the way to sign in. */
export class SignInNeeded extends Error {}

export async function findVisitor(c: Context<AppEnv>, { auth }: PageContext): Promise<Visitor | undefined> {
  const cookie = siteCookie(c, auth.site, 'owner').get();
  const visitor = cookie === undefined ? undefined : await findDashboardSession(auth, cookie);
  c.set('visitor', visitor);
  return visitor;
}

/** For showing a page. Whatever changes something needs `readVisitorForm`. */
export async function requireVisitor(c: Context<AppEnv>, context: PageContext): Promise<Visitor> {
  const visitor = await findVisitor(c, context);
  if (!visitor) throw new SignInNeeded();
  // An open route names no levels, and a viewer may still not post to it in their own name.
  const { level } = visitor.user;
  const isAllowed = c.get('levels')?.includes(level) ?? (c.req.method !== 'POST' || level !== 'viewer');
  if (!isAllowed) throw levelIsTooLow(c, visitor);
  return visitor;
}

function levelIsTooLow(c: Context<AppEnv>, { user }: Visitor): Problem {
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

/**
 * A post from a `VisitorForm`. Cookies ignore ports, so on loopback every local server has the cookie and can
 * send any Origin. There the form must also bring the session's key, which our origin keeps in its
 * localStorage and which no answer but the sign-in's own ever holds.
 */
export async function readVisitorForm(
  c: Context<AppEnv>,
  context: PageContext,
): Promise<{ visitor: Visitor; form: URLSearchParams }> {
  const form = await readOwnForm(c, context);
  return { visitor: await requireVisitorOf(form, c, context), form };
}

/** The second half of `readVisitorForm`, for a form that `readOwnForm` has read. */
export async function requireVisitorOf(
  form: URLSearchParams,
  c: Context<AppEnv>,
  context: PageContext,
): Promise<Visitor> {
  const visitor = await requireVisitor(c, context);
  const key = form.get('ownerKey') ?? '';
  form.delete('ownerKey');
  if (context.auth.site.isLoopback && digest(key) !== visitor.keyHash) throw new SignInNeeded();
  return visitor;
}
