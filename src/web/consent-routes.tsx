import type { Hono } from 'hono';
import { type Decision, decide, findHistory } from '../auth/consent.js';
import type { Rule } from '../grants/rules.js';
import { readSearch } from './choice-total.js';
import { buildChoices, readChoices, withoutOptIns } from './choices.js';
import { CONSENT_ASSETS, ConsentPage, NothingToGivePage } from './consent-page.js';
import { redirect, render } from './layout.js';
import type { AppEnv, PageContext } from './page-context.js';
import { passCookie } from './pass-cookie.js';
import { Problem, signInIsOver } from './problem.js';
import { listOfferedServers } from './reach.js';
import { readOwnForm } from './read-form.js';
import { type Answerer, requireAnswerer } from './require-answerer.js';

export function addConsentRoutes(app: Hono<AppEnv>, context: PageContext): void {
  const { auth, catalog } = context;

  app.get('/consent', async (c) => {
    const answerer = await requireAnswerer(c, context);
    const { signIn, user } = answerer;
    const history = await findHistory(auth, signIn);
    await catalog.settled;
    const lastRules: Rule[] | undefined = history.last && JSON.parse(history.last.rules);
    const action = `/consent?${new URLSearchParams({ request: signIn.id, key: c.req.query('key') ?? '' })}`;
    const servers = listOfferedServers(catalog, user.ceilings);
    if (servers.length === 0 && user.ceilings.length > 0)
      return render(c, <NothingToGivePage answerer={answerer} action={action} />);
    const choices = buildChoices(servers, lastRules && withoutOptIns(lastRules, servers));
    return render(
      c,
      <ConsentPage
        answerer={answerer}
        history={history}
        choices={choices}
        view={c.req.query()}
        action={action}
        isLoopback={auth.site.isLoopback}
      />,
      200,
      CONSENT_ASSETS,
    );
  });

  app.post('/consent', async (c) => {
    const form = await readOwnForm(c, context);
    const answerer = await requireAnswerer(c, context, form);
    const location = await decide(auth, answerer.signIn, await readDecision(form, answerer));
    if (location === undefined) throw signInIsOver();
    passCookie(c, auth.site, answerer.signIn.id).clear();
    return redirect(c, location);
  });

  async function readDecision(form: URLSearchParams, { signIn, user }: Answerer): Promise<Decision> {
    const decision = form.getAll('decision').join();
    if (decision === 'deny') return { kind: 'deny' };
    const rules = readChoices(form, listOfferedServers(catalog, user.ceilings));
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
