// `gatehouse doctor` checks the identity provider with this module.
import { requireAllowedAddresses } from '../../platform/address-guard.js';
import { createGuardedFetch } from '../../platform/guarded-fetch.js';
import { messageOf } from '../../platform/operator-error.js';
import { createSecret } from '../../platform/secrets.js';
import { buildSignInURL, listScopeChoices, requestTokens } from './code-flow.js';
import { type Discovery, discover } from './discovery.js';
import { fetchKeys } from './id-token.js';
import { buildTrust, type ProviderContext, ProviderFault } from './provider-client.js';

/** The errors with which a token endpoint refuses the client itself, by RFC 6749. */
const CLIENT_ERRORS = new Set(['invalid_client', 'unauthorized_client']);

/** Finds the reason, if any, why nobody could sign in, as far as that shows without a person. */
export async function findProviderFault(
  context: ProviderContext,
  redirectURI: string,
): Promise<{ cause: string; isOfClient: boolean } | undefined> {
  try {
    const discovery = await discover(context);
    await fetchKeys(context, discovery);
    for (const key of ['token_endpoint', 'userinfo_endpoint'] as const) {
      const url = discovery[key];
      if (!url) continue;
      await requireAllowedAddresses(new URL(url), buildTrust(context.sso)).catch((error) => {
        throw new ProviderFault(`its "${key}" cannot be used: ${messageOf(error)}`);
      });
    }
    const cause = await findClientFault(context, discovery, redirectURI);
    return cause === undefined ? undefined : { cause, isOfClient: true };
  } catch (error) {
    if (error instanceof ProviderFault) return { cause: error.message, isOfClient: false };
    throw error;
  }
}

/** A code that was never issued is always refused, and the reason tells whether the client was. */
async function findClientFault(
  context: ProviderContext,
  discovery: Discovery,
  redirectURI: string,
): Promise<string | undefined> {
  try {
    await requestTokens(context, discovery, { code: createSecret(), verifier: createSecret(), redirectURI });
    return undefined;
  } catch (error) {
    if (!(error instanceof ProviderFault)) throw error;
    return CLIENT_ERRORS.has(error.code ?? '') ? error.message : undefined;
  }
}

export interface SignInTrial {
  /** The scopes that a sign-in asks for first. */
  readonly wanted: readonly string[];
  /** The first choice of scopes that the provider does not refuse, if there is one. */
  readonly accepted: readonly string[] | undefined;
  /** The provider showed an error page, as it must for a redirect URI that it does not know. */
  readonly isRejected: boolean;
}

/** Opens the provider's sign-in page as a browser would, and signs nobody in. Throws a ProviderFault. */
export async function trySignInPage(context: ProviderContext, redirectURI: string): Promise<SignInTrial> {
  const { sso, clock } = context;
  const discovery = await discover(context);
  const fetch = createGuardedFetch({ trust: buildTrust(sso), maxBytes: 0, timeoutMs: 10_000, clock });
  const binding = { state: createSecret(), nonce: createSecret(), verifier: createSecret() };
  const choices = listScopeChoices(sso, discovery);
  const [wanted = []] = choices;
  for (const scopes of choices) {
    const url = await buildSignInURL(sso, discovery, { redirectURI, scopes, hasConsented: true }, binding);
    // Only browsers have to reach the page, so it is no fault if this machine cannot.
    const response = await fetch(url).catch(() => undefined);
    const error = URL.parse(response?.headers.get('location') ?? '')?.searchParams.get('error');
    if (error !== 'invalid_scope') return { wanted, accepted: scopes, isRejected: response?.status === 400 };
  }
  return { wanted, accepted: undefined, isRejected: false };
}
