import type { Context, Hono } from 'hono';
import { type Decision, decide, findHistory } from '../auth/consent.js';
import { findSignIn, isPassFor, type SignIn } from '../auth/sign-ins.js';
import type { Rule } from '../grants/rules.js';
import { readSearch } from './choice-total.js';
import { buildChoices, listOfferedServers, readChoices, withoutOptIns } from './choices.js';
import { CONSENT_ASSETS, ConsentPage } from './consent-page.js';
import { redirect, render } from './layout.js';
import { findOwner, requireOwnerOf } from './owner/require-owner.js';
import type { AppEnv, PageContext } from './page-context.js';
import { passCookie } from './pass-cookie.js';
import { Problem, signInIsOver } from './problem.js';
import { readOwnForm } from './read-form.js';

export function addConsentRoutes(app: Hono<AppEnv>, context: PageContext): void {
  const { auth, catalog } = context;

  /** Whoever entered its code may answer a request, and so may its signed-in user. */
  async function requireAnswerer(c: Context<AppEnv>): Promise<{ signIn: SignIn; isOwner: boolean }> {
    const signIn = await findSignIn(auth, c.req.query('request') ?? '');
    if (!signIn) throw signInIsOver();
    const pass = { cookie: passCookie(c, auth.site, signIn.id).get() ?? '', key: c.req.query('key') ?? '' };
    if (isPassFor(signIn, pass)) return { signIn, isOwner: false };
    if ((await findOwner(c, context))?.userID === signIn.userID) return { signIn, isOwner: true };
    throw new Problem(
      403,
      'Enter the code first',
      'Only the browser in which the approval code was entered can answer this request. It must accept cookies.',
      { href: `/login?request=${signIn.id}`, label: 'Enter the code' },
    );
  }

  app.get('/consent', async (c) => {
    const { signIn, isOwner } = await requireAnswerer(c);
    const history = await findHistory(auth, signIn);
    await catalog.settled;
    const lastRules: Rule[] | undefined = history.last && JSON.parse(history.last.rules);
    const action = `/consent?${new URLSearchParams({ request: signIn.id, key: c.req.query('key') ?? '' })}`;
    const servers = listOfferedServers(catalog);
    const choices = buildChoices(servers, lastRules && withoutOptIns(lastRules, servers));
    return render(
      c,
      <ConsentPage
        signIn={signIn}
        history={history}
        choices={choices}
        view={c.req.query()}
        action={action}
        isOwner={isOwner}
        isLoopback={auth.site.isLoopback}
      />,
      200,
      CONSENT_ASSETS,
    );
  });

  app.post('/consent', async (c) => {
    const form = await readOwnForm(c, context);
    const { signIn, isOwner } = await requireAnswerer(c);
    if (isOwner) await requireOwnerOf(form, c, context);
    const location = await decide(auth, signIn.id, await readDecision(form, signIn));
    if (location === undefined) throw signInIsOver();
    passCookie(c, auth.site, signIn.id).clear();
    return redirect(c, location);
  });

  async function readDecision(form: URLSearchParams, signIn: SignIn): Promise<Decision> {
    const decision = form.getAll('decision').join();
    if (decision === 'deny') return { kind: 'deny' };
    const rules = readChoices(form, listOfferedServers(catalog));
    if (decision !== 'approve' || !rules) {
      throw new Problem(
        400,
        'That choice was not understood',
        'Nothing was granted. Go back, reload the page and choose again.',
      );
    }
    const { replaceable } = await findHistory(auth, signIn);
    const replaces = replaceable.find(({ id }) => id === form.get('replace'))?.id;
    return { kind: 'approve', rules, search: readSearch(form), replaces };
  }
}
