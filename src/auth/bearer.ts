// The bearer check turns the token of a request into the grant behind it.

import { LRUCache } from 'lru-cache';
import { type Grant, toGrant } from '../access/grants/grant.js';
import type { GrantScope } from '../access/grants/grant-scope.js';
import { explainSuspension } from '../access/users/suspension.js';
import { ERROR } from '../mcp/protocol.js';
import { Refusal } from '../mcp/refusal.js';
import type { Clock } from '../platform/clock.js';
import { digest } from '../platform/secrets.js';
import type { Store } from '../store/store.js';
import { AGENT_TOKEN_PREFIX } from './agent-tokens.js';
import { LOCAL_TOKEN_PREFIX } from './local-grants.js';

/** The grant behind a token, or undefined for a bad one. It rejects if the store fails, and with a Refusal for a suspended user. */
export type BearerCheck = (token: string) => Promise<Grant | undefined>;

const COLUMNS = [
  'grants.id',
  'grants.kind',
  'grants.name',
  'grants.userId',
  'grants.rules',
  'grants.askRules',
  'grants.verifyOnDevice',
  'grants.callsPerMinute',
  'grants.search',
  'grants.clientId',
  'grants.redirectUri',
  'grants.audience',
  'grants.commandLine',
  'grants.parentSession',
  'user.ceilings',
  'user.suspension',
] as const;

interface CachedGrant {
  readonly grant: Grant;
  readonly expiresAt: number;
  readonly revision: number;
}

/** A verdict stands only while nothing in the store has changed, so a revocation holds from the next request on. */
export function createBearerCheck(store: Store, scope: GrantScope, clock: Clock): BearerCheck {
  const live = store.db
    .selectFrom('grants')
    .innerJoin('user', 'user.id', 'grants.userId')
    .select(COLUMNS)
    .where('grants.endedAt', 'is', null)
    .where('user.removedAt', 'is', null);
  const findByOwnToken = store.prepare(live.select('grants.expiresAt').where('tokenHash', '=', ''));
  const findByAccessToken = store.prepare(
    live
      .innerJoin('oauthAccessToken', 'oauthAccessToken.referenceId', 'grants.id')
      .select('oauthAccessToken.expiresAt')
      .where('oauthAccessToken.revoked', 'is', null)
      .where('oauthAccessToken.token', '=', ''),
  );
  const verdicts = new LRUCache<string, CachedGrant>({ max: 20_000 });

  async function read(token: string, hash: string, revision: number): Promise<CachedGrant | undefined> {
    const isGrantsOwn = token.startsWith(AGENT_TOKEN_PREFIX) || token.startsWith(LOCAL_TOKEN_PREFIX);
    const row = await (isGrantsOwn ? findByOwnToken : findByAccessToken)(hash);
    // Its command saw no gateway, as happens while one starts or is just back from losing its database.
    if (row?.commandLine === null && scope.adoptUnbound) {
      await scope.adoptUnbound();
      return read(token, hash, revision);
    }
    if (!row || !scope.includes(row)) return undefined;
    if (row.suspension) {
      // A 401 sends the person to sign in, which is no help while the provider is down.
      const status = row.suspension === 'unconfirmed' ? 503 : 401;
      throw new Refusal(status, ERROR.invalidRequest, explainSuspension(row.userId, row.suspension));
    }
    const expiresAt =
      typeof row.expiresAt === 'string' ? Date.parse(row.expiresAt) : (row.expiresAt ?? Infinity);
    const verdict = { grant: toGrant(row), expiresAt, revision };
    verdicts.set(hash, verdict);
    return verdict;
  }

  // Requests that arrive in one turn of the event loop share a reading of the revision. It is taken after the
  // last of them has arrived, so it still shows every revocation that came before any of them.
  let coming: Promise<number> | undefined;
  function readRevision(): Promise<number> {
    coming ??= new Promise((resolve) => {
      setImmediate(() => {
        coming = undefined;
        resolve(store.revision());
      });
    });
    return coming;
  }

  return async (token) => {
    const hash = digest(token);
    const revision = await readRevision();
    const known = verdicts.get(hash);
    const verdict = known?.revision === revision ? known : await read(token, hash, revision);
    return verdict && verdict.expiresAt > clock.now() ? verdict.grant : undefined;
  };
}

export function findBearerToken(authorization: string | undefined): string | undefined {
  return authorization === undefined ? undefined : /^Bearer +(\S+)$/i.exec(authorization)?.[1];
}
