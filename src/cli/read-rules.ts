import type { Config } from '../config/config.js';
import { WEBHOOK_ROLES, WEBHOOKS_SERVER } from '../config/webhooks.js';
import { listUpstreamRecords, type UpstreamRecord } from '../gateway/upstream-records.js';
import { type Rule, tryParseRule } from '../grants/rules.js';
import { matchesGlob } from '../platform/glob.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { quote } from '../platform/text.js';
import type { Database } from '../store/store.js';
import { listTunnels } from '../tunnel/tunnel-store.js';

type KnownServer = Pick<UpstreamRecord, 'name'> & Partial<Pick<UpstreamRecord, 'listing' | 'claims'>>;

/** Those that the latest `serve` had, if any, and the tunnels, which need no entry in the config. */
export async function listKnownServers(
  db: Database,
  commandLine: string | undefined,
): Promise<KnownServer[]> {
  const records = commandLine === undefined ? [] : await listUpstreamRecords(db, commandLine);
  return [...records, ...(await listTunnels(db))];
}

/** Parses rules as typed. A misspelt server or role is an error, since it would silently grant nothing. */
export function readRules(
  texts: readonly string[],
  config: Config,
  records: readonly KnownServer[],
  output: Output,
): Rule[] {
  const servers = [...new Set([...config.servers, ...records].map(({ name }) => name))];
  return texts.map((text) => {
    const rule = tryParseRule(text, servers);
    if (!rule) {
      throw new OperatorError(
        `${quote(text)} is not a rule. Write '*', SERVER:ROLE or 'SERVER/GLOB', in quotes so that the shell leaves a * alone.`,
        2,
      );
    }
    if (rule.kind === 'everything') return rule;
    // "default" is the server of a `serve -- CMD` that may be yet to start.
    if (servers.length > 0 && !servers.includes(rule.server) && rule.server !== 'default') {
      throw new OperatorError(
        `the rule ${quote(text)} names no known server. There are: ${servers.join(', ')}.` +
          (rule.server === WEBHOOKS_SERVER ? ' For the inbox, add "webhooks": {} to the config.' : ''),
        2,
      );
    }

    const entry = config.servers.find(({ name }) => name === rule.server);
    const { listing, claims } = records.find(({ name }) => name === rule.server) ?? {};
    if (rule.kind === 'role') {
      const configured = entry && 'roles' in entry ? entry.roles.keys() : [];
      const declared = listing?.declaredRoles?.map(({ name }) => name);
      const roles = [
        ...new Set([
          'all',
          'read',
          ...configured,
          ...(entry?.kind === 'webhooks' ? WEBHOOK_ROLES : []),
          ...(declared ?? []),
          ...Object.keys(listing?.roles ?? {}),
        ]),
      ];
      const areAllKnown =
        entry?.kind === 'stdio' ||
        entry?.kind === 'webhooks' ||
        declared !== undefined ||
        (listing !== undefined && (config.exists || rule.server === 'default'));
      if (areAllKnown && !roles.includes(rule.role)) {
        throw new OperatorError(
          `the rule ${quote(text)} names no known role. That server has: ${roles.join(', ')}.`,
          2,
        );
      }
    } else if (claims && !claims.names.some(([ownName]) => matchesGlob(rule.glob, ownName))) {
      output.warn(
        `warning: the rule ${quote(text)} matches no tool now. It takes a tool's own name, without the prefix.`,
      );
    }
    return rule;
  });
}
