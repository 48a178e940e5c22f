// Asks a user to link their account when they call a server at which each user has their own.
import { covers, type Grant } from '../access/grants/grant.js';
import type { Answer, MCPRequest } from '../mcp/request.js';
import type { Catalog } from './catalog/catalog.js';
import type { CatalogEntry } from './catalog/entries.js';
import { toExposedName } from './catalog/exposed-names.js';
import type { ServerCatalog } from './catalog/server-catalog.js';
import type { GatewayContext } from './context.js';
import { openContinuation, sealContinuation } from './continuations.js';

/**
 * One request's dealings with servers at which each user has an account. Whoever has not linked has none of such a
 * server's names, yet their client may remember one, and is then to be asked to link rather than told it is unknown.
 */
export class LinkableTarget {
  /** What to answer in place of "unknown". */
  obstacle: Answer | undefined;
  readonly #request: MCPRequest;
  #found: CatalogEntry | undefined;

  constructor(request: MCPRequest) {
    this.#request = request;
  }

  /** A link may die while the call connects. Its entry then stays, and the upstream asks for a new link. */
  keep(entry: CatalogEntry | undefined, catalog: Catalog, grant: Grant): CatalogEntry | undefined {
    if (entry) {
      this.#found = entry;
      return entry;
    }
    const found = this.#found;
    const section = found && catalog.findServer(found.server);
    const hasDied =
      section?.accounts && section.running === found?.source && !section.hasOwnEntries(grant.id);
    return found && hasDied && covers(grant, found) ? found : undefined;
  }

  /** After a miss. Only the prefix is looked at, so the answer tells nothing of other users' tools. */
  async admit(context: GatewayContext, grant: Grant, name: string): Promise<void> {
    const request = this.#request;
    const section = findUnlisted(context.catalog, grant, name);
    if (!section?.accounts) return;
    const continuation = openContinuation(context, grant, request);
    if (continuation && 'kind' in continuation) {
      this.obstacle = continuation;
      return;
    }
    const holder = { grantID: grant.id, userID: grant.userID, client: request.client };
    const obstacle = await section.accounts.admit(
      holder,
      request,
      continuation && (continuation.state ?? '""'),
    );
    this.obstacle =
      obstacle?.kind === 'input_required'
        ? sealContinuation(
            context,
            grant,
            request,
            { server: section.name, round: 1, ask: undefined, home: undefined },
            obstacle,
          )
        : obstacle;
  }
}

/** Of the grant's servers that have yielded it no lists, the one that the name would belong to. */
function findUnlisted(catalog: Catalog, grant: Grant, name: string): ServerCatalog | undefined {
  const startOf = ({ running }: ServerCatalog): string => toExposedName(running?.config.prefix ?? '', '');
  const fitting = catalog.serversOf(grant).filter((section) => name.startsWith(startOf(section)));
  const longest = Math.max(...fitting.map((section) => startOf(section).length));
  return fitting.find(
    (section) => startOf(section).length === longest && section.accounts && !section.hasOwnEntries(grant.id),
  );
}
