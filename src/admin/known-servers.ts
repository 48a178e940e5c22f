// A command has no catalog, so it validates rules against the config and against what the latest `serve` recorded.
import { formatRule, type Rule } from '../access/grants/rules.js';
import { WEBHOOK_ROLES } from '../config/schema/webhooks.js';
import { withServerDefaults } from '../config/servers/defaults.js';
import { Restrictions } from '../gateway/catalog/restrictions.js';
import { listServerRecords, type ServerRecord } from '../gateway/catalog/server-records.js';
import { matchesGlob } from '../platform/glob.js';
import { quote } from '../platform/text.js';
import type { Installation } from './installation.js';
import type { RuleScope } from './rules.js';
import { listTunnels } from './servers/tunnels.js';

export interface KnownServers extends RuleScope {
  /** Says why a valid rule probably does not do what was meant, if that is so. */
  findWarning(rule: Rule, purpose: 'allow' | 'ask'): string | undefined;
  /** Finds the rule for a tool that clients see under this name. */
  findToolRule(exposedName: string): string | undefined;
}

type KnownServer = Pick<ServerRecord, 'name'> & Partial<Pick<ServerRecord, 'listing' | 'claims'>>;

export async function loadKnownServers({
  store,
  config,
  serving,
}: Pick<Installation, 'store' | 'config' | 'serving'>): Promise<KnownServers> {
  const served = await listServedServers({ store, serving });
  const records: KnownServer[] = [...served, ...(await listTunnels(store.db))];
  const servers = [...new Set([...config.servers, ...records].map(({ name }) => name))];
  const find = (server: string) => ({
    ...records.find(({ name }) => name === server),
    entry: config.servers.find(({ name }) => name === server),
  });

  return {
    servers,
    profiles: [...config.profiles.keys()],
    // "default" is the server of a `serve -- COMMAND` that may be yet to start.
    hasServer: (name) => servers.length === 0 || servers.includes(name) || name === 'default',

    listRoles(server) {
      const { entry, listing } = find(server);
      const declared = listing?.declaredRoles?.map(({ name }) => name);
      const areAllKnown =
        entry?.kind === 'stdio' ||
        entry?.kind === 'webhooks' ||
        declared !== undefined ||
        (listing !== undefined && (config.exists || server === 'default'));
      if (!areAllKnown) return 'unknown';
      return [
        ...(entry && 'roles' in entry ? entry.roles.keys() : []),
        ...(entry?.kind === 'webhooks' ? WEBHOOK_ROLES : []),
        ...(declared ?? []),
        ...Object.keys(listing?.roles ?? {}),
      ];
    },

    findWarning(rule, purpose) {
      if (rule.kind !== 'glob') return undefined;
      const { entry, listing, claims } = find(rule.server);
      const text = quote(formatRule(rule));
      if (purpose === 'allow') {
        if (!claims || claims.names.some(([ownName]) => matchesGlob(rule.glob, ownName))) return undefined;
        return `the rule ${text} matches no tool now. It takes a tool's own name, without the prefix.`;
      }
      const terms = entry && !('cause' in entry) ? entry : withServerDefaults(rule.server, claims?.prefix);
      const restrictions = listing && new Restrictions(terms, listing);
      if (!restrictions || restrictions.matchesAnything(rule.glob)) return undefined;
      return `the ask rule ${text} matches nothing now. ${restrictions.explainUnmatched(rule.glob, 'held for approval')}.`;
    },

    findToolRule(exposedName) {
      for (const { name, claims } of records) {
        const [ownName] = claims?.names.find(([, exposed]) => exposed === exposedName) ?? [];
        if (ownName !== undefined) return `${name}/${ownName}`;
      }
      return undefined;
    },
  };
}

/** Lists what the latest `serve` recorded of its servers. */
export async function listServedServers({
  store,
  serving,
}: Pick<Installation, 'store' | 'serving'>): Promise<ServerRecord[]> {
  return serving ? listServerRecords(store.db, serving.commandLine) : [];
}
