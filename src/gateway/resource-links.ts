// A result may link to a resource that its server does not list. The gateway remembers such links, so that they can
// be read, and a URI that no server has given out still cannot.
import type { Grant } from '../access/grants/grant.js';
import type { Answer } from '../mcp/request.js';
import { rewriteStrings } from '../mcp/rewrite-strings.js';
import { messageOf } from '../platform/operator-error.js';
import { digest } from '../platform/secrets.js';
import type { TransportFailure } from '../upstreams/upstream.js';
import type { CatalogEntry } from './catalog/entries.js';
import { listResourceCandidates, resolveQualifiedURI } from './catalog/resource-lookup.js';
import type { GatewayContext } from './context.js';

const LINK_MS = 7 * 86_400_000;
const LINKS_PER_RESULT = 1000;

const LINK = { uri: true } as const;
const IN_RESULT = Object.entries({ content: LINK, messages: { content: LINK }, result: { content: LINK } });

/** Returns a promise only if the outcome has links to unlisted resources. */
export function rememberLinks(
  { catalog, store, clock, output }: GatewayContext,
  { grant, entry }: { grant: Grant; entry: CatalogEntry },
  outcome: Answer | TransportFailure,
): Promise<unknown> | undefined {
  const server = catalog.findServer(entry.server);
  if (outcome.kind !== 'complete' || !server?.hasResources(grant.id)) return undefined;
  const uris: string[] = [];
  const collect = (uri: string): string => {
    uris.push(uri);
    return uri;
  };
  for (const [key, places] of IN_RESULT) {
    const raw = outcome.result.get(key);
    if (raw?.includes('"resource_link"')) rewriteStrings(raw, places, collect);
  }
  if (uris.length === 0) return undefined;

  const expiresAt = clock.now() + LINK_MS;
  const rows = [...new Set(uris)]
    .slice(0, LINKS_PER_RESULT)
    .filter((uri) => listResourceCandidates([server], uri, grant.id).next().done)
    .map((uri) => ({ userId: grant.userID, uriDigest: digest(uri), server: server.name, expiresAt }));
  if (rows.length === 0) return undefined;
  return (
    store.db
      .insertInto('resourceLinks')
      .values(rows)
      .onConflict((conflict) =>
        conflict.columns(['userId', 'uriDigest', 'server']).doUpdateSet({ expiresAt }),
      )
      .execute()
      // The call has run, so its answer matters more than its links.
      .catch((error) => output.warn(`the links in a result were not stored: ${messageOf(error)}`))
  );
}

/** Finds the servers that have given this grant's user a link to a URI, the latest first. */
export async function findLinkingServers(
  { catalog, store, clock }: GatewayContext,
  grant: Grant,
  asked: string,
): Promise<string[]> {
  const rows = await store.db
    .selectFrom('resourceLinks')
    .select('server')
    .where('userId', '=', grant.userID)
    .where('uriDigest', '=', digest(resolveQualifiedURI(catalog.serversOf(grant), asked).uri))
    .where('expiresAt', '>', clock.now())
    .orderBy('expiresAt', 'desc')
    .execute();
  return rows.map(({ server }) => server);
}
