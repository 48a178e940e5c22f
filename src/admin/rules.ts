// This module validates the rules that a person types, for the command line and for the dashboard.
import { BUILT_IN_ROLES, type Rule, tryParseRule } from '../access/grants/rules.js';
import type { Config } from '../config/config.js';
import { WEBHOOK_ROLES, WEBHOOKS_SERVER } from '../config/schema/webhooks.js';
import { withServerDefaults } from '../config/servers/defaults.js';
import { listTunnels } from '../features/tunnel/tunnel-store.js';
import { Restrictions } from '../gateway/catalog/restrictions.js';
import { listServerRecords, type ServerRecord } from '../gateway/catalog/server-records.js';
import { matchesGlob } from '../platform/glob.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { quote } from '../platform/text.js';
import type { Database } from '../store/store.js';

type KnownServer = Pick<ServerRecord, 'name'> & Partial<Pick<ServerRecord, 'listing' | 'claims'>>;

/** Those that the latest `serve` had, if any, and the tunnels, which need no entry in the config. */
export async function listKnownServers(
  db: Database,
  commandLine: string | undefined,
): Promise<KnownServer[]> {
  const records = commandLine === undefined ? [] : await listServerRecords(db, commandLine);
  return [...records, ...(await listTunnels(db))];
}

/** Parses rules as typed. A misspelt server or role is an error, since it would silently grant nothing. */
export function readRules(
  texts: readonly string[],
  config: Config,
  records: readonly KnownServer[],
  output: Output,
  purpose: 'allow' | 'ask' = 'allow',
): Rule[] {
  const servers = [...new Set([...config.servers, ...records].map(({ name }) => name))];
  return texts.map((text) => {
    const rule = tryParseRule(text, servers);
    if (!rule) throw new OperatorError(`${quote(text)} is not a rule. ${advise(text, servers, records)}`, 2);
    if (isList(text, servers)) {
      // A name may have a comma or a space, so this refuses nothing.
      output.warn(`warning: ${quote(text)} is read as one rule. Give each rule as an argument of its own.`);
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
          ...BUILT_IN_ROLES,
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
    } else if (purpose === 'ask') {
      const terms = entry && !('cause' in entry) ? entry : withServerDefaults(rule.server, claims?.prefix);
      const restrictions = listing && new Restrictions(terms, listing);
      if (restrictions && !restrictions.matchesAnything(rule.glob)) {
        const outcome = restrictions.explainUnmatched(rule.glob, 'held for approval');
        output.warn(`warning: the ask rule ${quote(text)} matches nothing now. ${outcome}.`);
      }
    } else if (claims && !claims.names.some(([ownName]) => matchesGlob(rule.glob, ownName))) {
      output.warn(
        `warning: the rule ${quote(text)} matches no tool now. It takes a tool's own name, without the prefix.`,
      );
    }
    return rule;
  });
}

function isList(text: string, servers: readonly string[]): boolean {
  const [, ...others] = text.split(/[,\s]+/);
  return others.some((part) =>
    servers.some((name) => part.startsWith(`${name}:`) || part.startsWith(`${name}/`)),
  );
}

/** What was likely meant by a server's name alone, or by a tool's name as clients see it. */
function advise(text: string, servers: readonly string[], records: readonly KnownServer[]): string {
  if (servers.includes(text)) return `Write SERVER:ROLE, such as ${text}:read or ${text}:all.`;
  for (const { name, claims } of records) {
    const [ownName] = claims?.names.find(([, exposedName]) => exposedName === text) ?? [];
    if (ownName !== undefined) return `For that tool, write ${quote(`${name}/${ownName}`)}.`;
  }
  return "Write '*', SERVER:ROLE or 'SERVER/GLOB', in quotes so that the shell leaves a * alone.";
}
