import { requireAllowedAddresses } from '../../platform/address-guard.js';
import { messageOf } from '../../platform/operator-error.js';
import { buildTrust, type ProviderContext, ProviderFault } from './ask-provider.js';
import { discover } from './discover.js';
import { fetchKeys } from './verify-id-token.js';

/** Why nobody could sign in through the provider, as far as that shows without a person. Undefined if all is well. */
export async function findIssuerFault(context: ProviderContext): Promise<string | undefined> {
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
    return undefined;
  } catch (error) {
    if (error instanceof ProviderFault) return error.message;
    throw error;
  }
}
