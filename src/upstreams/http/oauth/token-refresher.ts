// The refresher, which keeps the access token of one stored sign-in valid.
import { messageOf } from '../../../platform/operator-error.js';
import type { Credentials } from '../endpoint.js';
import type { OAuthContext } from './context.js';
import { replaceTokens, type StoredCredentials } from './credential-store.js';
import { type ProtectedServer, type Tokens, usesClientCredentials } from './registration.js';

/** After an early refresh has failed, calls use the token that is still good for this long before the next try. */
const EARLY_RETRY_MS = 15_000;

const MAX_REQUIRED_SCOPES = 100;

/** One stored sign-in: a server's shared one, or a user's own. */
interface SignInSource {
  readonly lock: string;
  find(): Promise<StoredCredentials | undefined>;
  /** Its authorization server has refused to renew it, with this error. */
  onEnded(error: string): void;
  /** The server has refused it, and there is no other token to try. */
  onRefused(): void | Promise<void>;
}

export interface TokenRefresher extends Pick<Credentials, 'authorization' | 'renew' | 'settled'> {
  requireScope(scope: string): Promise<void>;
  /** Makes the next use read the store. */
  forget(): void;
}

/** Keeps a sign-in's access token fresh, with one refresh at a time among all processes. */
export function createTokenRefresher(
  config: ProtectedServer,
  context: OAuthContext,
  source: SignInSource,
): TokenRefresher {
  const { store, clock } = context;
  const { oauth } = config;
  const isClientCredentials = usesClientCredentials(config);
  let cached: Promise<Tokens | undefined> | undefined;
  let retryEarlyAt = 0;
  // The lock alone would let each waiting call take its own turn at an authorization server that is down.
  const renewals = new Map<string | undefined, Promise<Tokens | undefined>>();

  function readTokens(): Promise<Tokens | undefined> {
    cached ??= source.find().then(
      (stored) => stored?.tokens,
      (error) => {
        cached = undefined;
        throw error;
      },
    );
    return cached;
  }

  function renewOnce(stale: string | undefined): Promise<Tokens | undefined> {
    const renewal =
      renewals.get(stale) ??
      store
        .withLock(
          source.lock,
          async () => {
            await refreshIfCurrent(stale);
            cached = undefined;
            return readTokens();
          },
          { includingCommands: true },
        )
        .finally(() => renewals.delete(stale));
    renewals.set(stale, renewal);
    return renewal;
  }

  async function refreshIfCurrent(stale: string | undefined): Promise<void> {
    const stored = await source.find();
    // Another process may have renewed it meanwhile.
    if (stored?.tokens && toHeader(stored.tokens) !== stale && !isDue(stored.tokens)) return;
    if (oauth && isClientCredentials) {
      const { renewClientTokens } = await import('./client-credentials.js');
      return renewClientTokens(context, { server: config, oauth }, stored);
    }
    if (!stored?.tokens?.refresh) return;
    const { refreshTokens } = await import('./token-endpoint.js');
    const answer = await refreshTokens(config, stored.registration, stored.tokens.refresh, clock);
    if (answer.kind === 'renewed') {
      await replaceTokens(context, stored, answer.tokens);
    } else if (await replaceTokens(context, stored, undefined)) {
      source.onEnded(answer.error);
    }
  }

  function isDue({ lifetime }: Tokens): boolean {
    return lifetime !== undefined && clock.now() >= lifetime.renewAt;
  }

  async function addRequiredScopes(scopes: readonly string[]): Promise<void> {
    const stored = await source.find();
    const known = stored?.registration.requiredScopes ?? [];
    if (!stored?.tokens || scopes.every((scope) => known.includes(scope))) return;
    const requiredScopes = [...new Set([...known, ...scopes])].slice(-MAX_REQUIRED_SCOPES);
    const registration = { ...stored.registration, requiredScopes };
    await replaceTokens(context, { ...stored, registration }, stored.tokens);
  }

  return {
    async authorization() {
      if (!oauth) return undefined;
      const tokens = await readTokens();
      if (!tokens) return isClientCredentials ? toHeader(await renewOnce(undefined)) : undefined;
      if (!isDue(tokens) || !(tokens.refresh || isClientCredentials)) return toHeader(tokens);
      const expiresAt = tokens.lifetime?.expiresAt ?? 0;
      if (clock.now() < Math.min(retryEarlyAt, expiresAt)) return toHeader(tokens);
      try {
        return toHeader(await renewOnce(toHeader(tokens)));
      } catch (error) {
        if (clock.now() >= expiresAt) throw error;
        retryEarlyAt = clock.now() + EARLY_RETRY_MS;
        return toHeader(tokens);
      }
    },

    async renew(rejected, isProbe) {
      if (!oauth) return false;
      const next = toHeader(await renewOnce(rejected));
      const isRenewed = next !== undefined && next !== rejected;
      if (!isRenewed && !isProbe) await source.onRefused();
      return isRenewed;
    },

    settled: () => Promise.allSettled(renewals.values()),

    // The lock keeps this write from making a refresh lose its new tokens.
    requireScope: (scope) =>
      store
        .withLock(source.lock, () => addRequiredScopes(scope.match(/\S+/g) ?? []), {
          includingCommands: true,
        })
        .catch((error) =>
          context.output.warn(
            `the scope that server "${config.name}" asks for was not stored: ${messageOf(error)}`,
          ),
        ),

    forget() {
      cached = undefined;
    },
  };
}

function toHeader(tokens: Tokens | undefined): string | undefined {
  return tokens && `Bearer ${tokens.access}`;
}
