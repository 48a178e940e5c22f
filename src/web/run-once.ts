// A browser sends a form again on a reload or a second click. This module has the router carry out each form once.
import type { Context } from 'hono';
import { claimForm, findReceipt, releaseForm, saveReceipt } from '../auth/login/sent-forms.js';
import { digest } from '../platform/secrets.js';
import { FORM_ID_FIELD } from './browser/shared.js';
import { isFormOf } from './components/session-form.js';
import type { AppEnv, PageContext, Receipt } from './context.js';
import { redirectWithNotice } from './notice.js';
import { toReturnPath } from './pages/sign-in/return-path.js';
import { Problem } from './problem.js';
import type { SessionPost } from './session.js';

/** A post without a form's id is a script's, which like a command runs each time that it is sent. */
export async function runOnce(
  c: Context<AppEnv>,
  context: PageContext,
  { session, form }: SessionPost,
  run: () => Response | Promise<Response>,
): Promise<Response> {
  const { services } = context;
  const id = form.get(FORM_ID_FIELD);
  if (id === null) return run();
  const formPage = toReturnPath(c.req.header('referer'));
  if (!isFormOf(session, id)) {
    const advice = `Nothing was changed, because this browser has signed in again since, as ${session.userID}.`;
    throw new Problem(409, 'That page was out of date', advice, { href: formPage, label: 'Open it again' });
  }

  // The fields count, because a form that was filled in anew asks for something else.
  const sent = { cookieHash: session.cookieHash, digest: digest(`${c.req.path}?${form}`) };
  if (!(await claimForm(services, sent))) {
    const first: Partial<Receipt> = JSON.parse((await findReceipt(services, sent)) ?? '{}');
    const text = `You had already sent that form, so it was not carried out again. ${first.notice?.text ?? ''}`;
    const notice = { role: first.notice?.role ?? 'status', text: text.trim() };
    return redirectWithNotice(c, context, first.location ?? formPage, notice);
  }

  form.delete(FORM_ID_FIELD);
  let response: Response;
  try {
    response = await run();
  } catch (error) {
    // After any other error, the change may have been made.
    if (error instanceof Problem) await releaseForm(services, sent);
    throw error;
  }
  const leavesSite = URL.canParse(response.headers.get('location') ?? '');
  // A refusal has changed nothing, and nor has the start of a sign-in at another site.
  const noted =
    response.status >= 400 || leavesSite
      ? releaseForm(services, sent)
      : saveReceipt(services, sent, JSON.stringify(c.get('receipt') ?? {}));
  // The answer may hold the only copy of a new token, so it is sent in any case.
  await noted.catch((error) => context.report(error, c.req.path));
  return response;
}
