// The second half of a sign-in to a remote server, which checks the browser's callback and stores the tokens.
import { messageOf } from '../../../platform/operator-error.js';
import { quote } from '../../../platform/text.js';
import type { OAuthContext } from './context.js';
import { saveCredentials } from './credential-store.js';
import { isSameIssuer } from './issuers.js';
import { describeOAuthError } from './oauth-errors.js';
import type { ServerMetadata } from './registration.js';
import {
  recordOutcome,
  type SignInOutcome,
  takeWaitingSignIn,
  type WaitingSignIn,
} from './waiting-sign-ins.js';

/**
 * Acts on the query that the browser returned with, and `browser` is who brings it, as a `LinkingUser` names them.
 * Returns undefined if no sign-in waits for it.
 */
export async function finishSignIn(
  context: OAuthContext,
  query: URLSearchParams,
  browser?: string,
): Promise<{ server: string; outcome: SignInOutcome } | undefined> {
  const state = query.get('state') ?? '';
  const signIn = await takeWaitingSignIn(context, state);
  if (!signIn) return undefined;
  const outcome = await redeem(context, signIn, query, browser).catch(
    (error): SignInOutcome => ({ kind: 'failed', cause: messageOf(error) }),
  );
  await recordOutcome(context.store.db, state, outcome);
  return { server: signIn.registration.server, outcome };
}

async function redeem(
  context: OAuthContext,
  signIn: WaitingSignIn,
  query: URLSearchParams,
  browser: string | undefined,
): Promise<SignInOutcome> {
  // The sign-in is spent by now, so the code is of no use to whoever began it either.
  if (signIn.linker && signIn.linker.browser !== browser)
    throw new Error('it was begun in another browser, or by a session that has ended');
  // This comes first, because another issuer's error must not even be shown (RFC 9207, 2.4).
  checkIssuer(signIn.registration.metadata, query.get('iss'));
  const error = query.get('error');
  if (error !== null) throw new Error(describeOAuthError(error, query.get('error_description') ?? ''));
  const code = query.get('code');
  if (!code) throw new Error('the browser returned without a code');

  const { exchangeCode } = await import('./token-endpoint.js');
  const tokens = await exchangeCode(signIn, code, context.clock);
  await saveCredentials(context, signIn.registration, tokens, signIn.linker?.userID);
  return { kind: 'signed-in', canRenew: tokens.refresh !== undefined };
}

function checkIssuer(metadata: ServerMetadata, iss: string | null): void {
  const { issuer, locatedAt } = metadata;
  if (issuer === undefined) return;
  const isExpected =
    iss === null
      ? !metadata.authorization_response_iss_parameter_supported
      : isSameIssuer(issuer, iss) || isSameIssuer(locatedAt, iss);
  if (isExpected) return;
  const fix =
    iss === null
      ? 'If it never names one, give its "authorizationUrl" and "tokenUrl" under the server\'s "oauth"'
      : `If your account is at ${quote(iss, 200)}, make that the server's "oauth.issuer"`;
  throw new Error(`the answer does not name ${quote(issuer, 200)} as its issuer, so it was ignored. ${fix}`);
}
