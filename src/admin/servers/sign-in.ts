// This module starts an OAuth sign-in to a remote server from a page.
import type { Services } from '../../auth/services.js';
import type {
  CommonServerConfig,
  HTTPServerConfig,
  ServerConfig,
  UpstreamOAuthConfig,
} from '../../config/config.js';
import { AddressRefused } from '../../platform/address-guard.js';
import { messageOf } from '../../platform/operator-error.js';
import { hideSecrets } from '../../platform/text.js';
import { ACCOUNTS_PATH } from '../../upstreams/http/oauth/account-links.js';
import type { SignInRequest } from '../../upstreams/http/oauth/authorization-request.js';
import { authCommand, usesClientCredentials } from '../../upstreams/http/oauth/registration.js';
import { CALLBACK_PATH } from '../../upstreams/http/oauth/waiting-sign-ins.js';

export type OAuthServer = HTTPServerConfig & { readonly oauth: UpstreamOAuthConfig };

/** Whether a person signs in to it. With client credentials, the gateway does so by itself. */
export function usesOAuth(config: CommonServerConfig): config is OAuthServer {
  const server = config as ServerConfig;
  return server.kind === 'http' && Boolean(server.oauth) && !usesClientCredentials(server);
}

/**
 * Every address comes from the config, and a page trusts no origin: only the operator's shell can do that.
 * `own` is for linking one user's own account.
 */
export async function startServerSignIn(
  services: Services,
  server: OAuthServer,
  own?: Pick<SignInRequest, 'linker' | 'redirectURI' | 'trustedOrigins'>,
): Promise<{ link: string } | { fault: string }> {
  // Such a server has no shared sign-in, and whoever asks for one must not replace the owner's own.
  if (server.account === 'user' && !own) return { link: ACCOUNTS_PATH };
  // This module is loaded on demand, because it brings the SDK's client with it.
  const { startSignIn } = await import('../../upstreams/http/oauth/authorization-request.js');
  const redirectURI = services.publicSite.origin + CALLBACK_PATH;
  try {
    const { link } = await startSignIn(services, {
      server,
      oauth: server.oauth,
      redirectURI,
      trustedOrigins: [],
      ...own,
    });
    return /^https?:/.test(link) ? { link } : { fault: 'its sign-in page is not a web address.' };
  } catch (error) {
    return { fault: hideSecrets(explain(error, server), server.secrets) };
  }
}

function explain(error: unknown, { name }: OAuthServer): string {
  if (error instanceof AddressRefused) {
    return `it sent Gatehouse to another origin, and ${error.message}. A page cannot trust an origin. If that one is yours, run ${authCommand(name)} with --trust ${error.origin}`;
  }
  return `${messageOf(error)}.`;
}
