// These routes send the browser to the identity provider and take it back, to sign in or to link an account.

import type { Context } from 'hono';
import { startDashboardSession } from '../../../auth/login/sessions.js';
import { SSO_CALLBACK_PATH, type SSOConfig } from '../../../config/sso.js';
import { DAY_MS } from '../../../platform/clock.js';
import { createSecret } from '../../../platform/secrets.js';
import { plural, quote } from '../../../platform/text.js';
import { requireFreshButton } from '../../../web/components/stale-form.js';
import type { AppEnv, PageContext } from '../../../web/context.js';
import { dashboardCookie } from '../../../web/cookies.js';
import { redirect } from '../../../web/layout.js';
import { redirectWithNotice } from '../../../web/notice.js';
import { toReturnPath } from '../../../web/pages/sign-in/return-path.js';
import { completeSignIn } from '../../../web/pages/sign-in/routes.js';
import { Problem } from '../../../web/problem.js';
import { ADMINS_AND_MEMBERS, type Router } from '../../../web/router.js';
import { findSession } from '../../../web/session.js';
import type { Verdict } from '../accounts.js';
import {
  auditUntrustedAnswer,
  findProviderLink,
  lacksRefreshToken,
  linkProvider,
  signInPerson,
  unlinkProvider,
} from '../admin.js';
import type { Binding } from '../code-flow.js';
import type { Identity } from '../confirmations.js';
import type { Person } from '../person.js';
import { ProviderFault, UntrustedAnswer } from '../provider-client.js';
import { toLinkState } from './account-card.js';
import { locateSSOSignIn, SSO_SIGN_IN_PATH } from './button.js';
import { type Flow, keepFlow, takeFlow } from './flow-cookie.js';
import { flowIsOver, personIsRefused, providerDeclined, providerFailed, ssoIsOff } from './problems.js';

const ACCOUNT = '/dashboard/account';
const CONSENTED_MS = 365 * DAY_MS;
/** Keycloak sends the second for the code of a person who may not have `offline_access`. */
const SCOPE_ERRORS = ['invalid_scope', 'not_allowed'];

export function addSSORoutes(router: Router, context: PageContext): void {
  const { services } = context;
  const { site, publicSite, clock, output } = services;
  const redirectURI = publicSite.origin + SSO_CALLBACK_PATH;
  const loadCodeFlow = () => import('../code-flow.js');

  router.get({ path: SSO_SIGN_IN_PATH, access: 'open' }, (c) => {
    const sso = requireSSO();
    const next = toReturnPath(c.req.query('next'));
    // The provider returns to the public origin, which would not get a cookie of any other.
    if (site.originFor(c.req.header('host')) !== publicSite.origin)
      return redirect(c, publicSite.origin + locateSSOSignIn(next));
    limit(c);
    return redirectToProvider(c, sso, { next });
  });

  router.post({ path: `${ACCOUNT}/sso`, access: ADMINS_AND_MEMBERS }, async (c, { session }) => {
    if (site !== publicSite) return redirect(c, publicSite.origin + ACCOUNT);
    return redirectToProvider(c, requireSSO(), { next: ACCOUNT, linkingSession: session.cookieHash });
  });

  router.post({ path: `${ACCOUNT}/sso/unlink`, access: ADMINS_AND_MEMBERS }, async (c, { session, form }) => {
    const sso = requireSSO();
    const link = await findProviderLink(services, sso, session.userID);
    if (link) requireFreshButton(form, toLinkState(link), 'You have linked an account', ACCOUNT);
    return (await unlinkProvider(services, sso, session.userID))
      ? redirectWithNotice(c, context, ACCOUNT, { role: 'status', text: `${sso.name} was unlinked.` })
      : redirectWithNotice(c, context, ACCOUNT, { role: 'alert', text: `${sso.name} was not linked.` });
  });

  router.get({ path: SSO_CALLBACK_PATH, access: 'open' }, async (c) => {
    const sso = requireSSO();
    limit(c);
    const flow = takeFlow(c, services, c.req.query('state') ?? '');
    if (!flow) throw flowIsOver();
    if (flow.linkingSession !== undefined) return finishLink(c, sso, flow);
    const identity = await identify(c, sso, flow);
    if (identity instanceof Response) return identity;
    const verdict = await signInPerson(services, sso, identity);
    const userID = requireAdmitted(sso, flow, identity.person, verdict);
    const proof = await startDashboardSession(services, userID, 'single sign-on');
    await rememberConsent(c, userID);
    return completeSignIn(c, context, proof, flow.next);
  });

  async function finishLink(c: Context<AppEnv>, sso: SSOConfig, flow: Flow): Promise<Response> {
    const session = await findSession(c, context);
    if (!session || session.cookieHash !== flow.linkingSession) throw flowIsOver();
    const identity = await identify(c, sso, flow);
    if (identity instanceof Response) return identity;
    const link = { ...identity, userID: session.userID };
    const { person } = link;
    requireAdmitted(sso, flow, person, await linkProvider(services, sso, link));
    await rememberConsent(c, session.userID);
    const text = `${sso.name} now signs you in, as ${person.email ?? quote(person.subject)}.`;
    return redirectWithNotice(c, context, ACCOUNT, { role: 'status', text });
  }

  /** A refresh token costs the person a consent page at the provider, so a browser asks only while one is lacking. */
  async function rememberConsent(c: Context<AppEnv>, userID: string): Promise<void> {
    const cookie = dashboardCookie(c, site, 'consented');
    if (await lacksRefreshToken(services, userID)) cookie.clear();
    else cookie.set('1', CONSENTED_MS);
  }

  async function redirectToProvider(c: Context<AppEnv>, sso: SSOConfig, target: Omit<Flow, keyof Binding>) {
    const flow = { ...target, state: createSecret(), nonce: createSecret(), verifier: createSecret() };
    const [{ buildSignInURL, listScopeChoices }, { discover }] = await Promise.all([
      loadCodeFlow(),
      import('../discovery.js'),
    ]);
    const discovery = await discover({ sso, clock }).catch((error) => fail(sso, flow, error));
    const [scopes = [], ...fallbackScopes] = target.fallbackScopes ?? listScopeChoices(sso, discovery);
    const hasConsented = dashboardCookie(c, site, 'consented').get() !== undefined;
    const url = await buildSignInURL(sso, discovery, { redirectURI, scopes, hasConsented }, flow);
    keepFlow(c, services, { ...flow, fallbackScopes });
    return redirect(c, url);
  }

  /** Sends the browser back to the provider instead, if that refused a scope which the gateway added by itself. */
  async function identify(c: Context<AppEnv>, sso: SSOConfig, flow: Flow): Promise<Identity | Response> {
    const { code, iss, error, error_description: description } = c.req.query();
    const mayAskForLess = (refusal = '') =>
      SCOPE_ERRORS.includes(refusal) && Boolean(flow.fallbackScopes?.length);
    if (mayAskForLess(error)) return redirectToProvider(c, sso, flow);
    if (error !== undefined || !code) {
      output.warn(
        `single sign-on: the provider sent back ${quote(error ?? 'no code')} ${quote(description ?? '', 300)}`,
      );
      throw providerDeclined(sso, flow, error ?? '', description);
    }
    const { redeemCode } = await loadCodeFlow();
    const redeemed = await redeemCode({ sso, clock }, redirectURI, flow, { code, iss }).catch((fault) =>
      fault instanceof ProviderFault && mayAskForLess(fault.code) ? undefined : fail(sso, flow, fault),
    );
    if (!redeemed) return redirectToProvider(c, sso, flow);
    const { person, refreshToken } = redeemed;
    if (person.userinfoFault) {
      output.warn(
        `single sign-on: only the ID token of ${quote(person.subject)} was used: ${person.userinfoFault}`,
      );
    } else if (person.areGroupsUnknown) {
      output.warn(
        `single sign-on: the subject ${quote(person.subject)} is in too many groups for the provider to list. Have it send only the groups that are assigned to this application.`,
      );
    }
    const sealer = services.keyring.sealer('sso-refresh-token');
    return { person, sealedRefreshToken: refreshToken === undefined ? null : sealer.seal(refreshToken) };
  }

  async function fail(sso: SSOConfig, flow: Flow, error: unknown): Promise<never> {
    if (!(error instanceof ProviderFault)) throw error;
    output.warn(`single sign-on: ${error.message}`);
    const isUntrusted = error instanceof UntrustedAnswer;
    if (isUntrusted) await auditUntrustedAnswer(services, error.message);
    throw providerFailed(sso, flow, isUntrusted, error.code);
  }

  function requireAdmitted(sso: SSOConfig, flow: Flow, person: Person, verdict: Verdict): string {
    if (verdict.kind === 'admitted') return verdict.userID;
    output.warn(`single sign-on: refused the subject ${quote(person.subject)}: ${verdict.reason}`);
    throw personIsRefused(sso, flow, verdict.reason);
  }

  function requireSSO(): SSOConfig {
    if (!services.config.sso) throw ssoIsOff();
    return services.config.sso;
  }

  /** Each step has us ask the provider, which a stranger must not be able to flood through us. */
  function limit(c: Context<AppEnv>): void {
    const wait = context.limitChallenges(c.env.incoming);
    if (wait === 0) return;
    c.header('retry-after', String(wait));
    const advice = `This address has started too many. Reload this page in ${plural(wait, 'second')}.`;
    throw new Problem(429, 'Too many sign-ins', advice);
  }
}
