// `gatehouse doctor` checks the identity provider with this module.
import { requireAllowedAddresses } from '../../platform/address-guard.js';
import { messageOf } from '../../platform/operator-error.js';
import { createSecret } from '../../platform/secrets.js';
import { requestTokens } from './code-flow.js';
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
