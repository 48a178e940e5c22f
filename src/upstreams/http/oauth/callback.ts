// The second half of a sign-in to a remote server, which checks the browser's callback and stores the tokens.
import { messageOf } from '../../../platform/operator-error.js';
import { quote } from '../../../platform/text.js';
import type { OAuthContext } from './context.js';
import { saveCredentials } from './credential-store.js';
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
  const { metadata } = signIn.registration;
  const iss = query.get('iss') ?? undefined;
  // This comes first, because another issuer's error must not even be shown (RFC 9207, 2.4).
  if (iss === undefined ? metadata.authorization_response_iss_parameter_supported : iss !== metadata.issuer) {
    throw new Error(
      `the answer does not name ${quote(metadata.issuer, 200)} as its issuer, so it was ignored`,
    );
  }
  const error = query.get('error');
  if (error !== null) {
    const description = query.get('error_description');
    const detail = description ? `: ${quote(description, 300)}` : '';
    throw new Error(`the authorization server answered ${quote(error, 40)}${detail}`);
  }
  const code = query.get('code');
  if (!code) throw new Error('the browser returned without a code');

  const { exchangeCode } = await import('./token-endpoint.js');
  const tokens = await exchangeCode(signIn, { code, iss }, context.clock);
  await saveCredentials(context, signIn.registration, tokens, signIn.linker?.userID);
  return { kind: 'signed-in', canRenew: tokens.refresh !== undefined };
}
