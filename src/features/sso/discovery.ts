// This module fetches and checks the identity provider's discovery document.
import { z } from 'zod';
import { isLoopbackHost } from '../../platform/loopback.js';
import { quote } from '../../platform/text.js';
import { buildTrust, fetchFromProvider, type ProviderContext, ProviderFault } from './provider-client.js';

export type Discovery = z.infer<typeof DISCOVERY>;

const endpoint = z.url({ protocol: /^https?$/ });
const offered = z.array(z.string()).optional().catch(undefined);

const DISCOVERY = z.object({
  issuer: z.string(),
  authorization_endpoint: endpoint,
  token_endpoint: endpoint,
  jwks_uri: endpoint,
  userinfo_endpoint: endpoint.nullish(),
  scopes_supported: offered,
  response_types_supported: offered,
  token_endpoint_auth_methods_supported: offered,
  authorization_response_iss_parameter_supported: z.boolean().optional().catch(undefined),
});

/** The document is fetched at every step, since sign-ins are rare, and no replica then holds what another lacks. */
export async function discover(context: ProviderContext): Promise<Discovery> {
  const { issuer } = context.sso;
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const parsed = DISCOVERY.safeParse(await fetchFromProvider(context, 'the discovery document', url));
  if (!parsed.success)
    throw new ProviderFault(
      `the discovery document has no usable "${String(parsed.error.issues[0]?.path[0])}"`,
    );
  const discovery = parsed.data;
  if (discovery.issuer !== issuer) {
    throw new ProviderFault(
      `the provider calls itself ${quote(discovery.issuer, 300)}, and "sso.issuer" is ${quote(issuer, 300)}; they must be the same`,
    );
  }
  if (discovery.response_types_supported?.includes('code') === false)
    throw new ProviderFault('the provider does not offer the authorization code flow');

  // The browser dials this one, so the address guard never sees it.
  const { protocol, hostname, origin } = new URL(discovery.authorization_endpoint);
  if (protocol !== 'https:' && !(buildTrust(context.sso).loopback && isLoopbackHost(hostname)))
    throw new ProviderFault(`the provider's sign-in page at ${origin} is not https`);
  return discovery;
}
