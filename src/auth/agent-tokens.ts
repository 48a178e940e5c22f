// An agent token is the one long-lived token of a grant, for a client that cannot sign in.
import { insertGrant, requireGrantee } from '../access/grants/grant-store.js';
import type { Rule } from '../access/grants/rules.js';
import { OperatorError } from '../platform/operator-error.js';
import { createID, createSecret, digest } from '../platform/secrets.js';
import type { Database } from '../store/store.js';
import { OWNER_ID } from '../store/tables.js';

export const AGENT_TOKEN_PREFIX = 'gth_agent_';

export interface AgentTokenTerms {
  readonly userID: string;
  readonly name: string;
  readonly rules: readonly Rule[];
  readonly askRules?: readonly Rule[];
  readonly callsPerMinute?: number | undefined;
  readonly search?: boolean | undefined;
  /** Null to leave it to the next start. */
  readonly commandLine: string | null;
  readonly expiresAt: number | null;
}

/** Makes a grant with one long-lived token, and returns the token, which is stored only as a hash. */
export async function createAgentToken(
  db: Database,
  {
    userID,
    name,
    rules,
    askRules = [],
    callsPerMinute,
    search = false,
    commandLine,
    expiresAt,
  }: AgentTokenTerms,
  { now, limit }: { now: number; limit: number },
): Promise<string> {
  // No dot and no slash, so that a name can never be taken for a host or for another user's token.
  if (!/^[A-Za-z0-9][\w-]{0,63}$/.test(name)) {
    throw new OperatorError(
      'a token\'s name has 1 to 64 letters, digits, "_" or "-", and starts with a letter or digit.',
      2,
    );
  }
  const token = AGENT_TOKEN_PREFIX + createSecret();
  await db.transaction().execute(async (transaction) => {
    await requireGrantee(transaction, userID);
    const agents = transaction
      .selectFrom('grants')
      .select('expiresAt')
      .where('userId', '=', userID)
      .where('kind', '=', 'agent');
    // Upstreams know a token by its user and its name, so a second holder would inherit what the first one owned.
    if (await agents.where('name', '=', name).executeTakeFirst()) {
      throw new OperatorError(
        `the token name "${name}" is taken, and a name is never reused. Choose another.`,
      );
    }
    const live = (await agents.where('endedAt', 'is', null).execute()).filter(
      (other) => (other.expiresAt ?? Infinity) > now,
    );
    if (live.length >= limit) {
      throw new OperatorError(
        userID === OWNER_ID
          ? `you already have ${limit} agent tokens (limits.agentTokensPerUser). Revoke one with "gatehouse tokens revoke NAME".`
          : `"${userID}" already has ${limit} agent tokens (limits.agentTokensPerUser). Revoke one first.`,
      );
    }
    await insertGrant(transaction, {
      id: createID(6),
      userId: userID,
      kind: 'agent',
      name,
      rules: JSON.stringify(rules),
      commandLine,
      tokenHash: digest(token),
      createdAt: now,
      expiresAt,
      askRules: JSON.stringify(askRules),
      callsPerMinute,
      search: Number(search),
    });
  });
  return token;
}
