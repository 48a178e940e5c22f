// `gatehouse servers auth` signs the gateway in to a remote server that needs OAuth.

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { withInstallation } from '../../admin/installation.js';
import { resolveSecrets } from '../../app/secrets/secret-resolver.js';
import type { Config } from '../../config/config.js';
import { AddressRefused } from '../../platform/address-guard.js';
import { sleep, within } from '../../platform/clock.js';
import { messageOf, OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { type SignInRequest, startSignIn } from '../../upstreams/http/oauth/authorization-request.js';
import { finishSignIn } from '../../upstreams/http/oauth/callback.js';
import { obtainClientTokens } from '../../upstreams/http/oauth/client-credentials.js';
import type { OAuthContext } from '../../upstreams/http/oauth/context.js';
import { saveCredentials } from '../../upstreams/http/oauth/credential-store.js';
import type { DiscoveryRequest } from '../../upstreams/http/oauth/discovery.js';
import { usesClientCredentials } from '../../upstreams/http/oauth/registration.js';
import {
  CALLBACK_PATH,
  dropWaitingSignIn,
  findOutcome,
  OWNERS_COMMAND,
  type SignInOutcome,
  WAIT_MINUTES,
} from '../../upstreams/http/oauth/waiting-sign-ins.js';
import type { AppEnv } from '../../web/context.js';
import { createCallbackHandler } from '../../web/pages/servers/oauth-callback.js';

const POLL_MS = 100;

export async function auth(
  written: Config,
  options: { readonly trust?: readonly string[] },
  output: Output,
  name: string,
): Promise<void> {
  const config = await resolveSecrets(written, 'wait');
  const target = requireOAuthServer(config, name);
  const trustedOrigins = (options.trust ?? []).map(readOrigin);
  return withInstallation(config, output, async ({ store, clock, serving, isRunning, openKeyring }) => {
    const context = { store, keyring: await openKeyring(), clock, output };
    if (usesClientCredentials(target.server)) return signInAsClient(context, { ...target, trustedOrigins });
    const receiver =
      isRunning && serving
        ? { origin: serving.origin, close: async () => {} }
        : await listenForCallback(config, context);
    try {
      await signIn(context, { ...target, trustedOrigins, redirectURI: receiver.origin + CALLBACK_PATH });
      output.say(isRunning ? 'The running gateway uses it from now on.' : '"gatehouse serve" will use it.');
    } finally {
      await receiver.close();
    }
  });
}

/** The gateway needs no command for this. It checks the settings, and takes up what the server now asks for. */
async function signInAsClient(context: OAuthContext, request: DiscoveryRequest): Promise<void> {
  const { name } = request.server;
  const { registration, tokens } = await obtainClientTokens(context, request).catch((error) => {
    throw new OperatorError(`cannot sign in to "${name}": ${explain(error)}.`);
  });
  await saveCredentials(context, registration, tokens);
  context.output.say(
    `Signed in to "${name}" with its client credentials. The gateway renews the token by itself.`,
  );
}

async function signIn(context: OAuthContext, request: SignInRequest): Promise<void> {
  const { output } = context;
  const { name } = request.server;
  const { link, state } = await startSignIn(context, request).catch((error) => {
    throw new OperatorError(`cannot sign in to "${name}": ${explain(error)}.`);
  });
  // The wait begins before the link is printed, so that an immediate Ctrl-C still ends the link.
  const waiting = waitForOutcome(context, state);
  if (request.server.account === 'user')
    output.say(
      "This links the owner's own account. Unless the browser is signed in to the dashboard as owner, paste the address that it ends on here. Other users link theirs in the dashboard.",
    );
  output.say(`To sign in to "${name}", open this link within ${WAIT_MINUTES} minutes:`);
  output.say(link);
  output.say("Waiting. If the browser ends on a page that does not load, paste that page's address here.");

  const outcome = await waiting;
  if (outcome.kind === 'failed') throw new OperatorError(`not signed in to "${name}": ${outcome.cause}.`);
  output.say(`Signed in to "${name}".`);
  if (!outcome.canRenew) {
    output.warn('warning: no refresh token was issued, so run this again if the access token expires.');
  }
}

async function waitForOutcome(context: OAuthContext, state: string): Promise<SignInOutcome> {
  const { clock, output } = context;
  const pasted: string[] = [];
  const lines = createInterface({ input: process.stdin }).on('line', (line) => pasted.push(line.trim()));
  let isInterrupted = false;
  const interrupt = (): void => {
    isInterrupted = true;
  };
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt);
  try {
    while (!isInterrupted) {
      for (const line of pasted.splice(0).filter(Boolean)) {
        const query = URL.parse(line)?.searchParams;
        // The link has the state too, and pasting it by mistake must not use the sign-in up.
        const isAnswer = query?.get('state') === state && (query.has('code') || query.has('error'));
        if (isAnswer) await finishSignIn(context, query, OWNERS_COMMAND);
        else output.warn('that is not the address that this sign-in returned to; still waiting');
      }
      const outcome = await findOutcome(context, state);
      if (outcome) return outcome;
      await sleep(clock, POLL_MS);
    }
    return { kind: 'failed', cause: 'it was interrupted, and its link no longer works' };
  } finally {
    process.off('SIGINT', interrupt).off('SIGTERM', interrupt);
    lines.close();
    await dropWaitingSignIn(context, state);
  }
}

function requireOAuthServer(config: Config, name: string): Pick<SignInRequest, 'server' | 'oauth'> {
  const server = config.servers.find((entry) => entry.name === name);
  if (!server) {
    throw new OperatorError(
      `there is no server ${quote(name)} in ${config.path}. "gatehouse check" lists them.`,
    );
  }
  if (server.kind === 'broken') throw new OperatorError(server.cause, 2);
  if (server.kind === 'disabled') throw new OperatorError(`server "${name}" is disabled. Enable it first.`);
  if (server.kind === 'openapi' && server.oauth)
    throw new OperatorError(`server "${name}" needs no sign-in, since it gets a token at its first call.`);
  if (server.kind !== 'http') {
    throw new OperatorError(`server "${name}" has no "url", and only a remote server has an OAuth sign-in.`);
  }
  if (!server.oauth) {
    throw new OperatorError(
      `server "${name}" has an Authorization header or "oauth": false. Remove that to sign in with OAuth.`,
    );
  }
  return { server, oauth: server.oauth };
}

function readOrigin(text: string): string {
  const url = URL.parse(text);
  if (url?.protocol === 'https:' || url?.protocol === 'http:') return url.origin;
  throw new OperatorError(
    `--trust takes an origin, such as https://sso.internal:8443, not ${quote(text)}.`,
    2,
  );
}

function explain(error: unknown): string {
  if (error instanceof AddressRefused) {
    return `it sent Gatehouse to another origin, and ${error.message}. If that origin is yours, add --trust ${error.origin}`;
  }
  return messageOf(error).slice(0, 1000);
}

const LAST_PAGE_MS = 500;

/**
 * Stands in for a gateway that is not running. It takes the gateway's own address if it can, because a client
 * that was registered by hand has that in its redirect URI.
 */
async function listenForCallback(
  config: Config,
  context: OAuthContext,
): Promise<{ origin: string; close(): Promise<void> }> {
  const app = new Hono<AppEnv>().notFound((c) => c.json({ error: 'temporarily_unavailable' }, 503));
  app.get(CALLBACK_PATH, createCallbackHandler(context));
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));

  // With `tls`, nothing answers at the public URL while the gateway is stopped.
  let publicUrl = config.tls ? undefined : config.publicUrl;
  try {
    await once(server.listen(config.port, config.host), 'listening');
  } catch (error) {
    context.output.warn(`warning: the browser will return to a free port instead: ${messageOf(error)}`);
    publicUrl = undefined;
    await once(server.listen(0, '127.0.0.1'), 'listening');
  }
  return {
    origin: publicUrl ?? `http://localhost:${(server.address() as AddressInfo).port}`,
    async close() {
      await within(context.clock, LAST_PAGE_MS, once(server.close(), 'close'));
      server.closeAllConnections();
    },
  };
}
