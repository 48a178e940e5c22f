// This module rebuilds the catalog from stored lists, so that the checks see the tools as clients do.
import { resolveProfiles } from '../../access/grants/profiles.js';
import type { Config, ServerEntry } from '../../config/config.js';
import { withServerDefaults } from '../../config/servers/defaults.js';
import { type CatalogEntries, NO_ENTRIES } from '../../gateway/catalog/entries.js';
import { buildEntries } from '../../gateway/catalog/entry-builder.js';
import { ExposedNames } from '../../gateway/catalog/exposed-names.js';
import { applyProfiles } from '../../gateway/catalog/profile-entries.js';
import type { ServerRecord } from '../../gateway/catalog/server-records.js';
import { findUnaccepted, type Pins } from '../../gateway/pins/pins.js';
import type { Upstream } from '../../upstreams/upstream.js';

export interface ExaminedServer {
  readonly record: ServerRecord;
  /** A running server that the file does not have has no entry. */
  readonly entry: ServerEntry | undefined;
  /** Its lists as a client with every right sees them. */
  readonly entries: CatalogEntries;
  /** What the gateway repaired, left out or warns of, in its own words. */
  readonly problems: readonly string[];
  readonly pins?: Pins | undefined;
  /** The pin names of its definitions that are new or have changed. */
  readonly unaccepted: readonly string[];
}

/** Puts the listings through the gateway's own naming and checks, because it stores neither of their results. */
export function rebuildCatalog(
  configured: readonly ServerEntry[],
  records: readonly ServerRecord[],
  pinsByServer: ReadonlyMap<string, Pins>,
  written: Config['profiles'],
): ExaminedServer[] {
  const { profiles } = resolveProfiles(
    written,
    [...configured, ...records].map(({ name }) => name),
  );
  const names = { tool: new ExposedNames(), prompt: new ExposedNames() };
  const servers = records.map((record) => {
    const entry = configured.find(({ name }) => name === record.name);
    return {
      record,
      entry,
      config: entry && !('cause' in entry) ? entry : withServerDefaults(record.name, record.claims?.prefix),
    };
  });
  for (const { record, config } of servers) {
    if (record.claims?.prefix === config.prefix) names.tool.restore(record.name, record.claims);
    if (record.promptClaims?.prefix === config.prefix) names.prompt.restore(record.name, record.promptClaims);
  }

  return servers.map(({ record, entry, config }) => {
    const { listing, state, cause } = record;
    const isInactive = state === 'disabled' || (entry?.kind === 'broken' && cause === entry.cause);
    if (!listing || isInactive) return { record, entry, entries: NO_ENTRIES, problems: [], unaccepted: [] };
    const problems: string[] = [];
    const source = { config, upstream: createIdleUpstream() };
    const pins = config.pin === 'off' ? undefined : pinsByServer.get(record.name);
    const unaccepted = pins ? findUnaccepted(config, pins, listing).map(({ tool }) => tool) : [];
    const warn = (problem: string): void => void problems.push(problem);
    const entries = applyProfiles(buildEntries({ source, listing, names, pins, warn }), profiles, warn);
    return { record, entry, entries, problems, pins, unaccepted };
  });
}

/** Each entry names the upstream that its calls go to, and these entries get none. */
function createIdleUpstream(): Upstream {
  return {
    outdatedCode: 'unsupported',
    status: () => ({ state: 'idle' }),
    connect: async () => undefined,
    list: () => undefined,
    listen() {},
    async close() {},
    restart() {},
    lastError: () => undefined,
  };
}
