// The credentials that a remote server's connections use: one shared sign-in, or a link for each user.
import type { HTTPServerConfig } from '../../../config/config.js';
import type { Credentials } from '../endpoint.js';
import { AccountLinks } from './account-links.js';
import type { OAuthContext } from './context.js';
import { findCredentials } from './credential-store.js';
import { authCommand } from './registration.js';
import { createTokenRefresher } from './token-refresher.js';

/** A server with an account for each user has no credentials of its own, only the way to each user's. */
export function createCredentials(
  config: HTTPServerConfig,
  context: OAuthContext,
): Credentials | AccountLinks {
  if (config.account === 'user') return new AccountLinks(config, context);
  const { name } = config;
  const { authorization, renew, forget } = createTokenRefresher(config, context, {
    lock: `upstream-refresh:${name}`,
    find: () => findCredentials(context, config),
    onEnded: (error) =>
      context.output.warn(
        `warning: the sign-in to server "${name}" has ended, because its authorization server ` +
          `refused to renew it (${error}). Run ${authCommand(name)}.`,
      ),
    onRefused: () => context.onSignInNeeded?.(name),
  });
  return {
    advice: `The gateway's operator must run "gatehouse servers auth ${name}"`,
    authorization,
    renew,
    onSignIn: (listener) =>
      context.store.subscribe('upstream-signed-in', (server) => {
        if (server !== name) return;
        forget();
        listener();
      }),
  };
}
