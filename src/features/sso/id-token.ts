// This module verifies an ID token against the identity provider's keys.
import { createLocalJWKSet, type JSONWebKeySet, jwtVerify } from 'jose';
import { messageOf } from '../../platform/operator-error.js';
import type { Discovery } from './discovery.js';
import {
  fetchFromProvider,
  type JSONObject,
  type ProviderContext,
  ProviderFault,
  UntrustedAnswer,
} from './provider-client.js';

const ALGORITHMS = [
  ...['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512'],
  ...['ES256', 'ES384', 'ES512', 'EdDSA', 'Ed25519'],
];

/** OpenID Connect Core, section 2, requires these claims and sets this length. */
const REQUIRED_CLAIMS = ['iss', 'sub', 'aud', 'exp', 'iat'];
const MAX_SUBJECT_LENGTH = 255;
const CLOCK_TOLERANCE_SECONDS = 30;

/**
 * jose checks the signature, `iss`, `aud`, `exp` and `nbf`. The nonce, `azp` and the form of `sub` are checked here.
 * Only the answer to a refresh has no nonce to compare.
 */
export async function verifyIDToken(
  context: ProviderContext,
  discovery: Discovery,
  token: unknown,
  nonce: string | undefined,
): Promise<JSONObject & { readonly sub: string }> {
  const { issuer, clientId } = context.sso;
  if (typeof token !== 'string') throw new UntrustedAnswer('the provider sent no ID token');
  const jwks = await fetchKeys(context, discovery);
  const { payload } = await jwtVerify(token, jwks, {
    issuer,
    audience: clientId,
    algorithms: ALGORITHMS,
    requiredClaims: REQUIRED_CLAIMS,
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
  }).catch((error) => {
    throw new UntrustedAnswer(`the ID token is not valid: ${messageOf(error).slice(0, 200)}`);
  });

  if (nonce !== undefined && payload.nonce !== nonce)
    throw new UntrustedAnswer('the ID token is not valid: ID token nonce does not match');
  const { sub, aud, azp } = payload;
  if ((azp !== undefined || [aud].flat().length > 1) && azp !== clientId)
    throw new UntrustedAnswer('the ID token was issued to another client ("azp")');
  if (typeof sub !== 'string' || sub.length > MAX_SUBJECT_LENGTH || !/^[^\p{Cc}\p{Cs}]+$/u.test(sub))
    throw new UntrustedAnswer('the ID token has no usable "sub"');
  return { ...payload, sub };
}

/** The keys are fetched for each sign-in, so that a rotated key holds at once. */
export async function fetchKeys(context: ProviderContext, discovery: Discovery) {
  const keySet = await fetchFromProvider(context, 'the key set', discovery.jwks_uri);
  if (!Array.isArray(keySet.keys) || keySet.keys.length === 0)
    throw new ProviderFault(
      'the key set is empty; have the provider sign ID tokens with a key, such as RS256',
    );
  try {
    return createLocalJWKSet(keySet as unknown as JSONWebKeySet);
  } catch (error) {
    throw new ProviderFault(`the key set cannot be read: ${messageOf(error)}`);
  }
}
