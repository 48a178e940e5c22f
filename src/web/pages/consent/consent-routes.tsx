// These routes show the consent page, and send the browser back to the app with the decision.

import type { Context } from 'hono';
import { toPathRule } from '../../../access/grants/grant.js';
import { listProfileRules, type Rule } from '../../../access/grants/rules.js';
import { type Decision, decideSignIn } from '../../../auth/oauth/consent.js';
import { previewGrantHistory } from '../../../auth/oauth/grant-history.js';
import type { ServerSummary } from '../../../gateway/catalog/server-catalog.js';
import toolPickerScript from '../../browser/tool-picker.ts?inline';
import { requireFreshForm, StaleForm } from '../../components/stale-form.js';
import {
  buildChoices,
  type Choices,
  readChoices,
  withoutOptIns,
} from '../../components/tool-picker/choices.js';
import { readSearch } from '../../components/tool-picker/total.js';
import type { AppEnv, PageContext } from '../../context.js';
import { consentCookie } from '../../cookies.js';
import { readSameOriginForm } from '../../forms.js';
import { redirect, render } from '../../layout.js';
import { Problem, signInIsOver } from '../../problem.js';
import type { Router } from '../../router.js';
import { listOfferedServers } from '../../shown-servers.js';
import { ConsentPage, NothingToGivePage, toConsentState, toPrefilledState } from './consent-page.js';
import { type ConsentingUser, requireConsentingUser } from './consenting-user.js';
import consentStyles from './styles.css?inline';

export function addConsentRoutes(router: Router, context: PageContext): void {
  const { services, catalog } = context;

  async function showConsent(
    c: Context<AppEnv>,
    consenting: ConsentingUser,
    stale?: StaleForm,
  ): Promise<Response> {
    const { signIn, user } = consenting;
    const history = await previewGrantHistory(services, signIn);
    await catalog.settled;
    const { path } = signIn.request;
    const lastRules: Rule[] | undefined = history.last && JSON.parse(history.last.rules);
    const action = `/consent?${new URLSearchParams({ request: signIn.id, key: c.req.query('key') ?? '' })}`;
    const servers = listOfferedServers(catalog, user.ceilings, path);
    if (servers.length === 0 && (user.ceilings.length > 0 || path))
      return render(c, <NothingToGivePage consenting={consenting} action={action} />);
    const choices = prefillChoices(servers, lastRules, path);
    return render(
      c,
      <ConsentPage
        consenting={consenting}
        history={history}
        choices={choices}
        view={c.req.query()}
        action={action}
        isLoopback={services.site.isLoopback}
        stale={stale}
      />,
      stale ? 409 : 200,
      { script: toolPickerScript, styles: consentStyles },
    );
  }

  /** At a profile's URL, that profile is the first choice, and no other is offered. */
  function prefillChoices(
    servers: readonly ServerSummary[],
    lastRules: readonly Rule[] | undefined,
    path?: string,
  ): Choices {
    const isProfile = path !== undefined && catalog.profiles.has(path);
    // The form cannot hold a profile beside other rules, and those alone would escape its restrictions.
    const lastProfiles = listProfileRules(lastRules ?? []);
    const rules = lastRules
      ? narrowToPath(lastProfiles.length > 0 ? lastProfiles : lastRules, path)
      : isProfile
        ? [toPathRule(path, catalog.profiles)]
        : undefined;
    const choices = buildChoices(servers, rules && withoutOptIns(rules, servers));
    if (path === undefined) return choices;
    const profiles = choices.profiles.filter(({ name }) => name === path);
    return {
      ...choices,
      profiles,
      profile: profiles.find((one) => one === choices.profile),
      isForPath: true,
    };
  }

  function narrowToPath(rules: readonly Rule[], path: string | undefined): readonly Rule[] {
    return rules.map((rule) =>
      path && rule.kind === 'everything' ? toPathRule(path, catalog.profiles) : rule,
    );
  }

  router.get({ path: '/consent', access: 'open' }, async (c) =>
    showConsent(c, await requireConsentingUser(c, context)),
  );

  router.post({ path: '/consent', access: 'open', isCounted: true }, async (c) => {
    const form = await readSameOriginForm(c, context);
    const consenting = await requireConsentingUser(c, context, form);
    try {
      const location = await decideSignIn(services, consenting.signIn, readDecision(form, consenting));
      if (location === undefined) throw signInIsOver();
      consentCookie(c, services.site, consenting.signIn.id).clear();
      return redirect(c, location);
    } catch (error) {
      if (error instanceof StaleForm) return showConsent(c, consenting, error);
      throw error;
    }
  });

  function readDecision(form: URLSearchParams, { user, signIn }: ConsentingUser): Decision {
    const decision = form.getAll('decision').join();
    if (decision === 'deny') return { kind: 'deny' };
    const { path } = signIn.request;
    const chosen = readChoices(form, listOfferedServers(catalog, user.ceilings, path));
    const rules = chosen && narrowToPath(chosen, path);
    if (decision !== 'approve' || !rules) {
      throw new Problem(
        400,
        'That choice was not understood',
        'Nothing was granted. Go back, reload the page and choose again.',
      );
    }
    const verifyOnDevice = form.has('verifyOnDevice');
    const sent = toConsentState(rules, verifyOnDevice);
    const conflict = 'this app’s earlier grant has changed since you opened the page';
    return {
      kind: 'approve',
      rules,
      search: readSearch(form),
      verifyOnDevice,
      replaces: form.getAll('replace'),
      check: (history) => requireFreshForm(form, toPrefilledState(history), sent, conflict),
    };
  }
}
