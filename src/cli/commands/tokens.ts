// `gatehouse tokens` creates, lists and revokes agent tokens.
import { revokeGrant } from '../../access/grants/grant-store.js';
import { requireUser } from '../../access/users/user-store.js';
import { withInstallation } from '../../admin/installation.js';
import { loadKnownServers } from '../../admin/known-servers.js';
import { createAgentToken } from '../../auth/agent-tokens.js';
import type { Config } from '../../config/config.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { OWNER_ID } from '../../store/tables.js';
import { warnIfWider } from '../support/ceilings.js';
import { tryParseDuration } from '../support/duration.js';
import { formatTime, sayListing } from '../support/print.js';
import { readRateLimit, readRules } from '../support/rules.js';
import { describeGrants, formatRules } from './grants.js';

interface CreateOptions {
  readonly allow: string[];
  readonly ask?: string[];
  readonly user?: string;
  readonly callsPerMinute?: string;
  readonly expires?: string;
  readonly search?: boolean;
}

export function create(config: Config, options: CreateOptions, output: Output, name: string): Promise<void> {
  const lifetime = options.expires === undefined ? undefined : readLifetime(options.expires);
  return withInstallation(config, output, async ({ store, clock, serving, isRunning }) => {
    const user = await requireUser(store.db, options.user ?? OWNER_ID);
    const known = await loadKnownServers({ store, config, serving });
    const now = clock.now();
    const terms = {
      userID: user.id,
      name,
      rules: readRules(options.allow, known, output),
      askRules: readRules(options.ask ?? [], known, output, 'ask'),
      callsPerMinute: readRateLimit(options.callsPerMinute),
      search: options.search,
      commandLine: isRunning && serving ? serving.commandLine : null,
      expiresAt: lifetime === undefined ? null : now + lifetime,
    };
    output.say(await createAgentToken(store.db, terms, { now, limit: config.limits.agentTokensPerUser }));
    warnIfWider(output, terms.rules, user);
    output.warn('this token is not shown again. Send it as the header "Authorization: Bearer TOKEN".');
  });
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const tokens = (await describeGrants(installation)).filter(({ kind }) => kind === 'agent');
    sayListing(output, tokens, {
      json,
      empty: 'No agent tokens. Make one with "gatehouse tokens create NAME --allow RULE".',
      columns: {
        NAME: ({ name }) => name,
        USER: ({ user }) => user,
        CREATED: ({ createdAt }) => formatTime(createdAt),
        EXPIRES: ({ expiresAt }) => (expiresAt ? formatTime(expiresAt) : 'never'),
        RULES: formatRules,
      },
    });
  });
}

export function revoke(
  config: Config,
  { user }: { user?: string },
  output: Output,
  name: string,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const tokens = (await describeGrants(installation)).filter(({ kind }) => kind === 'agent');
    const namesakes = tokens.filter((grant) => grant.name === name);
    const token =
      namesakes.find((grant) => grant.user === (user ?? OWNER_ID)) ??
      tokens.find((grant) => grant.id === name && grant.user === (user ?? grant.user));
    if (!token && namesakes.length > 0) {
      throw new OperatorError(
        `${quote(user ?? OWNER_ID)} has no token ${quote(name)} in force. For another's, add ${namesakes.map((grant) => `--user ${grant.user}`).join(' or ')}.`,
      );
    }
    if (!token || !(await revokeGrant(installation.store, token.id, 'revoked', installation.clock.now()))) {
      throw new OperatorError(
        `no token ${quote(name)} is in force. "gatehouse tokens list" shows those that are.`,
      );
    }
    output.say(`Revoked token ${token.name}.`);
  });
}

function readLifetime(text: string): number {
  const ms = tryParseDuration(text);
  if (ms !== undefined) return ms;
  throw new OperatorError(
    `--expires ${quote(text)} is not a duration. Give a number and s, m, h, d or w, such as 30d.`,
    2,
  );
}
