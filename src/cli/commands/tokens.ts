// `gatehouse tokens` creates, lists, rotates and revokes agent tokens.
import { listExpiredTokens } from '../../admin/grant-listings.js';
import { withInstallation } from '../../admin/installation.js';
import { loadKnownServers } from '../../admin/known-servers.js';
import {
  createAgentToken,
  describeAgentTokens,
  revokeAgentToken,
  rotateAgentToken,
} from '../../admin/tokens.js';
import { getUser } from '../../admin/users.js';
import type { Config } from '../../config/config.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { OWNER_ID } from '../../store/tables.js';
import { warnIfWider } from '../support/ceilings.js';
import { tryParseDuration } from '../support/duration.js';
import { formatTime, sayCreated, sayListing } from '../support/print.js';
import { readRateLimit, readRules } from '../support/rules.js';
import { formatRules } from './grants.js';

interface CreateOptions {
  readonly allow: string[];
  readonly ask?: string[];
  readonly user?: string;
  readonly callsPerMinute?: string;
  readonly expires?: string;
  readonly search?: boolean;
  readonly json?: boolean;
}

export function create(config: Config, options: CreateOptions, output: Output, name: string): Promise<void> {
  const lifetimeMs = readLifetime(options.expires);
  return withInstallation(config, output, async (installation) => {
    const { serving, isRunning } = installation;
    const user = await getUser(installation, options.user ?? OWNER_ID);
    const known = await loadKnownServers(installation);
    const terms = {
      userID: user.id,
      name,
      rules: readRules(options.allow, known, output),
      askRules: readRules(options.ask ?? [], known, output, 'ask'),
      callsPerMinute: readRateLimit(options.callsPerMinute),
      search: options.search,
      commandLine: isRunning && serving ? serving.commandLine : null,
      lifetimeMs,
    };
    const token = await createAgentToken(installation, terms, config.limits.agentTokensPerUser);
    sayCreated(output, options, { name, user: user.id, token }, token);
    warnIfWider(output, terms.rules, user);
    output.warn('this token is not shown again. Send it as the header "Authorization: Bearer TOKEN".');
  });
}

export function rotate(
  config: Config,
  options: Pick<CreateOptions, 'user' | 'expires' | 'json'>,
  output: Output,
  name: string,
): Promise<void> {
  const lifetimeMs = readLifetime(options.expires);
  return withInstallation(config, output, async (installation) => {
    const token = await rotateAgentToken(installation, name, { userID: options.user, lifetimeMs });
    sayCreated(output, options, { name, token }, token);
    output.warn('this token is not shown again. The old one has ended.');
  });
}

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const tokens = await describeAgentTokens(installation);
    sayListing(output, tokens, {
      json,
      empty: 'No agent tokens. Make one with "gatehouse tokens create NAME --allow RULE".',
      columns: {
        NAME: ({ name }) => name,
        USER: ({ user }) => user,
        CREATED: ({ createdAt }) => formatTime(createdAt),
        EXPIRES: ({ expiresAt }) => (expiresAt ? formatTime(expiresAt) : 'never'),
        'LAST USED': ({ lastUsedAt }) => (lastUsedAt ? formatTime(lastUsedAt) : 'never'),
        RULES: formatRules,
      },
    });
    for (const { name, userID, expiredAt } of json ? [] : await listExpiredTokens(installation))
      output.warn(
        `the token ${name} of ${userID} expired at ${formatTime(new Date(expiredAt).toISOString())}.`,
      );
  });
}

export function revoke(
  config: Config,
  { user }: { user?: string },
  output: Output,
  name: string,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    output.say(`Revoked token ${await revokeAgentToken(installation, name, user)}.`);
  });
}

function readLifetime(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const ms = tryParseDuration(text);
  if (ms !== undefined) return ms;
  throw new OperatorError(
    `--expires ${quote(text)} is not a duration. Give a number and s, m, h, d or w, such as 30d.`,
    2,
  );
}
