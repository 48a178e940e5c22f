// A notice tells the user how their post went, at the top of the next page.
import type { Context } from 'hono';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { OperatorError } from '../platform/operator-error.js';
import { StaleForm } from './components/stale-form.js';
import type { AppEnv, PageContext } from './context.js';
import { dashboardCookie } from './cookies.js';
import { redirect } from './layout.js';

/** The role is `status` if the post went well, and `alert` if it did not. */
export interface Notice {
  readonly role: 'status' | 'alert';
  readonly text: string;
}

const NOTICE_MS = 60_000;
/** At any character's size, this fits in a cookie. */
const MAX_LENGTH = 400;

export function redirectWithNotice(
  c: Context<AppEnv>,
  context: PageContext,
  location: string,
  notice: Notice,
): Response {
  setNotice(c, context, notice);
  c.set('receipt', { location, notice });
  return redirect(c, location);
}

/** The next dashboard page shows the notice, once. It is sealed, so that nobody else can put words there. */
export function setNotice(c: Context<AppEnv>, { services }: PageContext, { role, text }: Notice): void {
  const sealed = services.keyring
    .sealer('notice')
    .seal(JSON.stringify({ role, text: text.slice(0, MAX_LENGTH) }));
  dashboardCookie(c, services.site, 'notice').set(sealed, NOTICE_MS);
}

/** A page that shows a secret once calls this, to say where a reload leads and what it is told. */
export function setReceipt(c: Context<AppEnv>, location: string, text: string): void {
  c.set('receipt', { location, notice: { role: 'status', text } });
}

export function takeNotice(c: Context<AppEnv>, { services }: PageContext): Notice | undefined {
  const cookie = dashboardCookie(c, services.site, 'notice');
  const sealed = cookie.get();
  if (sealed === undefined) return undefined;
  cookie.clear();
  const json = services.keyring.sealer('notice').open(sealed);
  return json === undefined ? undefined : JSON.parse(json);
}

/** Puts a mistake that the person can correct into words, after what came of it. Any other error is thrown on. */
export function toAlert(outcome: string, error: unknown): Notice {
  if (!(error instanceof OperatorError)) throw error;
  return { role: 'alert', text: `${outcome}: ${error.message.replace(/\.?$/, '.')}` };
}

/** This says why a form is shown again. It is empty for one that is shown for the first time. */
export interface FormRefusal {
  readonly status?: 400 | 409;
  readonly notice?: Notice;
  /** After a mistake, the form is filled in as it was posted. */
  readonly typed?: URLSearchParams | undefined;
  /** A stale form is filled in with the current state instead. */
  readonly stale?: StaleForm;
}

export function toFormRefusal(outcome: string, error: unknown, typed?: URLSearchParams): FormRefusal {
  if (error instanceof StaleForm) return { status: 409, stale: error };
  return { status: 400, notice: toAlert(outcome, error), typed };
}

/** It takes the focus, because screen readers do not announce a live region that came with the page. */
export function NoticeBar({ notice }: { notice: Notice }): JSX.Element {
  return (
    <p id="notice" class={`notice ${notice.role}`} role={notice.role} tabindex={-1} autofocus>
      {notice.text}
    </p>
  );
}
