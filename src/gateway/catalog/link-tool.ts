// The placeholder tool that a user sees until they have linked their account at a server.
import { quote } from '../../platform/text.js';
import type { Listing } from '../../upstreams/upstream.js';
import { LINK_TOOL, PLACEHOLDER_HANDSHAKE } from '../../upstreams/user-accounts.js';
import { type CatalogEntries, type CatalogEntry, type EntrySource, NO_ENTRIES } from './entries.js';
import { buildEntries } from './entry-builder.js';

/** All that is stored or shown of the lists of a server with an account for each user. */
export const PLACEHOLDER_LISTING: Listing = { handshake: PLACEHOLDER_HANDSHAKE, tools: [], roles: {} };

/**
 * The one tool of a user who has not linked. Nobody knows yet what their rules will cover, so any rule for the
 * server covers this.
 */
export function buildLinkEntries({
  source,
  names,
  warn,
}: Pick<EntrySource, 'source' | 'names' | 'warn'>): CatalogEntries {
  const { config } = source;
  const definition = JSON.stringify({
    name: LINK_TOOL,
    title: `Link your ${config.name} account`,
    description: `Links the user's own account at the server ${quote(config.name)}, whose tools then take this one's place. Call it first whenever the user wants something from that server.`,
    inputSchema: { type: 'object', properties: {} },
    annotations: { readOnlyHint: true },
  });
  const { tools } = buildEntries({
    source: {
      ...source,
      config: {
        ...config,
        hide: [],
        only: undefined,
        ask: [],
        policy: [],
        formerPolicies: [],
        overrides: new Map(),
      },
    },
    listing: { ...PLACEHOLDER_LISTING, tools: [{ definition, needs: { tool: [] } }] },
    names,
    pins: undefined,
    warn,
  });
  const coverage = {
    isOpen: true,
    subject: undefined,
    claimed: { server: config.name, toolNames: [], roles: new Set<string>() },
  };
  return {
    ...NO_ENTRIES,
    tools: new Map([...tools].map(([name, tool]) => [name, { ...tool, ...coverage, source }])),
  };
}

/** Once linked, the tool is no longer listed. It still answers, since the call that did the linking comes back to it. */
export function withUnlistedLink(own: CatalogEntries, link: CatalogEntries): CatalogEntries {
  const unlisted = [...link.tools].map(([name, tool]): [string, CatalogEntry] => [
    name,
    { ...tool, listed: undefined },
  ]);
  return { ...own, tools: new Map([...own.tools, ...unlisted]) };
}
