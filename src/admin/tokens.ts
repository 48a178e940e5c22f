// An agent token is a grant with one long-lived token, for a client that cannot open a browser. This module creates,
// rotates and revokes such tokens.
import { insertGrant, requireGrantee } from '../access/grants/grant-store.js';
import type { Rule } from '../access/grants/rules.js';
import { recordEvent } from '../audit/entries.js';
import { AGENT_TOKEN_PREFIX } from '../auth/token-lookup.js';
import { OperatorError } from '../platform/operator-error.js';
import { createID, createSecret, digest } from '../platform/secrets.js';
import { quote } from '../platform/text.js';
import { OWNER_ID } from '../store/tables.js';
import type { QueryContext } from './context.js';
import { describeGrants, type ListedGrant } from './grant-listings.js';
import { revokeGrantByID } from './grants.js';
import type { Installation } from './installation.js';

interface AgentTokenTerms {
  readonly userID: string;
  readonly name: string;
  readonly rules: readonly Rule[];
  readonly askRules?: readonly Rule[];
  readonly callsPerMinute?: number | null | undefined;
  readonly search?: boolean | undefined;
  /** Null binds the token to whatever the next start serves. */
  readonly commandLine: string | null;
  /** Without it, the token lasts until it is revoked. */
  readonly lifetimeMs?: number | undefined;
}

/** Returns the token, which is stored only as a hash. `limit` is how many tokens one user may have. */
export async function createAgentToken(
  { store, clock }: QueryContext,
  terms: AgentTokenTerms,
  limit: number,
): Promise<string> {
  const {
    userID,
    name,
    rules,
    askRules = [],
    callsPerMinute,
    search = false,
    commandLine,
    lifetimeMs,
  } = terms;
  // A name has no dot and no slash, so that it can never be taken for a host or for another user's token.
  if (!/^[A-Za-z0-9][\w-]{0,63}$/.test(name)) {
    throw new OperatorError(
      'a token\'s name has 1 to 64 letters, digits, "_" or "-", and starts with a letter or digit.',
      2,
    );
  }
  const token = AGENT_TOKEN_PREFIX + createSecret();
  const now = clock.now();
  await store.db.transaction().execute(async (db) => {
    await requireGrantee(db, userID);
    const agents = db
      .selectFrom('grants')
      .select('expiresAt')
      .where('userId', '=', userID)
      .where('kind', '=', 'agent');
    // Upstreams know a token by its user and its name, so a second holder would inherit what the first one owned.
    if (await agents.where('name', '=', name).executeTakeFirst())
      throw new OperatorError(
        `the token name "${name}" is taken, and a name is never reused. Choose another.`,
      );
    const unrevoked = await agents.where('endedAt', 'is', null).execute();
    if (unrevoked.filter(({ expiresAt }) => (expiresAt ?? Infinity) > now).length >= limit) {
      throw new OperatorError(
        userID === OWNER_ID
          ? `you already have ${limit} agent tokens (limits.agentTokensPerUser). Revoke one with "gatehouse tokens revoke NAME".`
          : `"${userID}" already has ${limit} agent tokens (limits.agentTokensPerUser). Revoke one first.`,
      );
    }
    await insertGrant(db, {
      id: createID(6),
      userId: userID,
      kind: 'agent',
      name,
      rules: JSON.stringify(rules),
      commandLine,
      tokenHash: digest(token),
      createdAt: now,
      expiresAt: lifetimeMs === undefined ? null : now + lifetimeMs,
      askRules: JSON.stringify(askRules),
      callsPerMinute,
      search: Number(search),
    });
  });
  return token;
}

export async function describeAgentTokens(installation: Installation): Promise<ListedGrant[]> {
  return (await describeGrants(installation)).filter(({ kind }) => kind === 'agent');
}

/** Returns the token's name. */
export async function revokeAgentToken(
  installation: Installation,
  name: string,
  userID: string | undefined,
): Promise<string> {
  const token = await requireAgentToken(installation, name, userID);
  if (!(await revokeGrantByID(installation, token.id))) throw noSuchToken(name);
  return token.name;
}

/** Replaces a token, whose grant stays. The old one ends at once. Without `lifetimeMs`, the expiry stays too. */
export async function rotateAgentToken(
  installation: Installation,
  name: string,
  { userID, lifetimeMs }: { userID: string | undefined; lifetimeMs: number | undefined },
): Promise<string> {
  const { store, clock, actor } = installation;
  const grant = await requireAgentToken(installation, name, userID);
  const token = AGENT_TOKEN_PREFIX + createSecret();
  await store.transact(async ({ db }) => {
    const rotated = await db
      .updateTable('grants')
      .set({ tokenHash: digest(token), expiresAt: lifetimeMs && clock.now() + lifetimeMs })
      .where('id', '=', grant.id)
      .where('endedAt', 'is', null)
      .returning('id')
      .executeTakeFirst();
    if (!rotated) throw noSuchToken(name);
    await recordEvent(db, clock.now(), {
      kind: 'grant',
      outcome: 'rotated',
      userId: grant.user,
      grantId: grant.id,
      client: grant.name,
      detail: `by ${actor.userID}, via the ${actor.via}`,
    });
  });
  return token;
}

/** Finds a token by its name, which is the owner's unless `userID` is given, or by its id. */
async function requireAgentToken(
  installation: Installation,
  name: string,
  userID: string | undefined,
): Promise<ListedGrant> {
  const tokens = await describeAgentTokens(installation);
  const namesakes = tokens.filter((grant) => grant.name === name);
  const token =
    namesakes.find((grant) => grant.user === (userID ?? OWNER_ID)) ??
    tokens.find((grant) => grant.id === name && grant.user === (userID ?? grant.user));
  if (!token && namesakes.length > 0) {
    throw new OperatorError(
      `${quote(userID ?? OWNER_ID)} has no token ${quote(name)} in force. For another's, add ${namesakes.map((grant) => `--user ${grant.user}`).join(' or ')}.`,
    );
  }
  if (!token) throw noSuchToken(name);
  return token;
}

function noSuchToken(name: string): OperatorError {
  return new OperatorError(
    `no token ${quote(name)} is in force. "gatehouse tokens list" shows those that are.`,
  );
}
