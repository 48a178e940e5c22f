// The credentials that a server's requests use: one shared sign-in, client credentials, or a link for each user.
import type { HTTPServerConfig, OpenAPIServerConfig } from '../../../config/config.js';
import type { Credentials } from '../endpoint.js';
import { AccountLinks } from './account-links.js';
import type { OAuthContext } from './context.js';
import { findCredentials } from './credential-store.js';
import { authCommand, type ProtectedServer, usesClientCredentials } from './registration.js';
import { createTokenRefresher } from './token-refresher.js';

/** A server with an account for each user has no credentials of its own, only the way to each user's. */
export function createCredentials(
  config: HTTPServerConfig,
  context: OAuthContext,
): Credentials | AccountLinks {
  return config.account === 'user'
    ? new AccountLinks(config, context)
    : createSharedCredentials(config, context);
}

/** The document's own server is on the origin of its URL, so either address says which API a token is for. */
export function createAPICredentials(
  config: OpenAPIServerConfig,
  context: OAuthContext,
): Credentials | undefined {
  const url = config.baseUrl ?? ('url' in config.spec ? config.spec.url : undefined);
  return config.oauth && url ? createSharedCredentials({ ...config, url }, context) : undefined;
}

function createSharedCredentials(config: ProtectedServer, context: OAuthContext): Credentials {
  const { name } = config;
  const isClientCredentials = usesClientCredentials(config);
  const { forget, ...tokens } = createTokenRefresher(config, context, {
    lock: `upstream-refresh:${name}`,
    find: () => findCredentials(context, config),
    onEnded: (error) =>
      context.output.warn(
        `warning: the sign-in to server "${name}" has ended, because its authorization server ` +
          `refused to renew it (${error}). Run ${authCommand(name)}.`,
      ),
    onRefused: () => (isClientCredentials ? undefined : context.onSignInNeeded?.(name)),
  });
  return {
    ...tokens,
    advice: isClientCredentials
      ? `The gateway's operator must check what its client may do, and run ${authCommand(name)}`
      : `The gateway's operator must run "gatehouse servers auth ${name}"`,
    onSignIn: (listener) =>
      context.store.subscribe('upstream-signed-in', (server) => {
        if (server !== name) return;
        forget();
        listener();
      }),
  };
}
