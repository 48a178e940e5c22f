// The requests to an authorization server's token endpoint. This module is loaded on demand.
import { isRecord } from '../../../mcp/raw-json.js';
import type { Clock } from '../../../platform/clock.js';
import { messageOf } from '../../../platform/operator-error.js';
import { hideSecrets } from '../../../platform/text.js';
import { CLIENT_ERRORS, describeOAuthError } from './oauth-errors.js';
import { createOAuthFetch } from './oauth-fetch.js';
import { type OAuthAnswer, sendOAuthRequest, textOf } from './oauth-request.js';
import type { ProtectedServer, Registration, Tokens } from './registration.js';
import type { WaitingSignIn } from './waiting-sign-ins.js';

type RefreshAnswer =
  { readonly kind: 'renewed'; readonly tokens: Tokens } | { readonly kind: 'dead'; readonly error: string };

type Fields = Readonly<Record<string, string | undefined>>;

/** Refusals that no later try would change. Only the first is in RFC 6749, but servers send the others. */
const GRANT_ERRORS = [
  'invalid_grant',
  'invalid_token',
  'bad_refresh_token',
  'invalid_refresh_token',
  'token_revoked',
];

const RENEW_AHEAD_MS = 60_000;

/** Rejects if the authorization server gave no verdict on the token. */
export async function refreshTokens(
  { oauth, headers }: ProtectedServer,
  registration: Registration,
  refreshToken: string,
  clock: Clock,
): Promise<RefreshAnswer> {
  // A secret that was rotated in the config holds without a new sign-in.
  const secret = oauth && oauth.clientId === registration.client.client_id ? oauth.clientSecret : undefined;
  const client = { ...registration.client, client_secret: secret ?? registration.client.client_secret };
  try {
    const grant = { grant_type: 'refresh_token', refresh_token: refreshToken };
    const answer = await post({ ...registration, client }, headers, grant, clock);
    const error = textOf(answer.fields.error);
    if (error && [...GRANT_ERRORS, ...CLIENT_ERRORS].includes(error)) return { kind: 'dead', error };
    // The description is left out, since some servers repeat the token in it, and logs and clients see this.
    const tokens = readTokens(answer, clock.now(), () => undefined);
    return { kind: 'renewed', tokens: { ...tokens, refresh: tokens.refresh ?? refreshToken } };
  } catch (error) {
    throw new Error(`the sign-in could not be renewed: ${messageOf(error)}`);
  }
}

export function exchangeCode(
  { registration, headers, codeVerifier, redirectURI }: WaitingSignIn,
  code: string,
  clock: Clock,
): Promise<Tokens> {
  const grant = {
    grant_type: 'authorization_code',
    code,
    code_verifier: codeVerifier,
    redirect_uri: redirectURI,
  };
  return requestTokens(registration, headers, grant, clock).catch((error) => {
    throw new Error(`the code could not be exchanged: ${messageOf(error)}`);
  });
}

export async function requestTokens(
  registration: Registration,
  headers: ProtectedServer['headers'],
  grant: Fields,
  clock: Clock,
): Promise<Tokens> {
  const { client_id: id, client_secret: secret } = registration.client;
  const sent = [secret, grant.code, grant.code_verifier].flatMap((value) => value ?? []);
  const spellings = [...listBasicValues(id, secret), ...sent.map(formEncode), ...sent];
  const answer = await post(registration, headers, grant, clock);
  return readTokens(answer, clock.now(), (description) => hideSecrets(description, spellings));
}

/** Metadata often misstates how a client proves itself, so a refused client tries each other way at the same URL. */
async function post(
  registration: Registration,
  headers: ProtectedServer['headers'],
  grant: Fields,
  clock: Clock,
): Promise<OAuthAnswer> {
  const { metadata, resource, tokenParams } = registration;
  const fetch = createOAuthFetch({ ...registration, headers }, clock);
  function send({ basic, fields }: Authentication): Promise<OAuthAnswer> {
    const form = new URLSearchParams();
    for (const [name, value] of Object.entries({ ...grant, resource, ...tokenParams, ...fields }))
      if (value) form.set(name, value);
    return sendOAuthRequest(fetch, metadata.token_endpoint, {
      headers: {
        'content-type': 'application/x-www-form-urlencoded',
        ...(basic && { authorization: `Basic ${basic}` }),
      },
      body: form.toString(),
    });
  }

  const [preferred, ...others] = listAuthentications(registration);
  const first = await send(preferred);
  for (const other of mayRefuseClient(first) ? others : []) {
    const answer = await send(other);
    if (!mayRefuseClient(answer)) return answer;
  }
  return first;
}

interface Authentication {
  readonly basic?: string;
  readonly fields?: Fields;
}

function listAuthentications({ client, metadata }: Registration): [Authentication, ...Authentication[]] {
  const { client_id, client_secret } = client;
  const asPublic = { fields: { client_id } };
  const inForm = { fields: { client_id, client_secret } };
  const [basic, ...otherBasics] = listBasicValues(client_id, client_secret).map((value) => ({
    basic: value,
  }));
  if (!basic) return [asPublic];
  const methods = [
    client.token_endpoint_auth_method ??
      metadata.token_endpoint_auth_methods_supported ??
      'client_secret_basic',
  ].flat();
  if (methods.includes('client_secret_basic')) return [basic, inForm, ...otherBasics];
  if (client.token_endpoint_auth_method === 'none') return [asPublic, inForm, basic, ...otherBasics];
  return [inForm, basic, ...otherBasics];
}

/** RFC 6749 has the id and the secret form-encoded first, and many servers do not decode them. */
function listBasicValues(id: string, secret: string | undefined): string[] {
  const pairs = secret ? [`${id}:${secret}`, `${formEncode(id)}:${formEncode(secret)}`] : [];
  return [...new Set(pairs)].map((pair) => Buffer.from(pair).toString('base64'));
}

function formEncode(text: string): string {
  return new URLSearchParams({ '': text }).toString().slice(1);
}

function mayRefuseClient({ status, fields }: OAuthAnswer): boolean {
  const error = textOf(fields.error);
  if (error && GRANT_ERRORS.includes(error)) return false;
  return status === 401 || (error ? [...CLIENT_ERRORS, 'invalid_request'].includes(error) : status === 400);
}

/** GitHub and Slack report an error with status 200, and Slack gives a user's token under `authed_user`. */
function readTokens(
  { status, isOK, fields }: OAuthAnswer,
  now: number,
  show: (description: string) => string | undefined,
): Tokens {
  const issued = !fields.access_token && isRecord(fields.authed_user) ? fields.authed_user : fields;
  const access = isOK && textOf(issued.access_token);
  if (!access) {
    const error = textOf(fields.error);
    if (error) throw new Error(describeOAuthError(error, show(textOf(fields.error_description) ?? '')));
    throw new Error(`the authorization server answered HTTP ${status}, with no access token`);
  }
  if (!/^[\x21-\x7e]+$/.test(access)) throw new Error('the access token cannot be sent in a header');
  if (textOf(issued.token_type)?.toLowerCase() === 'dpop')
    throw new Error('the access token needs DPoP, which Gatehouse does not support');
  const ms = Number(textOf(issued.expires_in)) * 1000;
  const lifetime = { renewAt: now + ms - Math.min(RENEW_AHEAD_MS, ms / 2), expiresAt: now + ms };
  return {
    access,
    refresh: textOf(issued.refresh_token),
    lifetime: Number.isFinite(ms) && ms > 0 ? lifetime : undefined,
  };
}
