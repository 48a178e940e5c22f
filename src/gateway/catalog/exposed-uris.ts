// Rewrites URIs in lists and results, so that each leads to its own server when two servers use the same one.
import type { Grant } from '../../access/grants/grant.js';
import { type RawJSON, readString } from '../../mcp/raw-json.js';
import type { Answer, MCPRequest } from '../../mcp/request.js';
import { type Places, rewriteStrings } from '../../mcp/rewrite-strings.js';
import type { CatalogEntry, ListKind } from './entries.js';
import { qualifyURI, readQualifiedURI, toOwnURI } from './qualified-uri.js';
import { findResource } from './resource-lookup.js';
import type { ServerCatalog } from './server-catalog.js';
import { matchesTemplate } from './uri-templates.js';

const VIEWS: Places = { ui: { resourceUri: true }, 'ui/resourceUri': true, 'openai/outputTemplate': true };
const BLOCK: Places = { uri: true, resource: { uri: true } };
const IN_TOOL_RESULT = { content: BLOCK, _meta: VIEWS } as const;
/** A modern task has its tool's result under `result`. */
const IN_RESULT = {
  ...IN_TOOL_RESULT,
  contents: BLOCK,
  messages: { content: BLOCK },
  result: IN_TOOL_RESULT,
} as const;
const IN_DEFINITION = {
  tools: { _meta: VIEWS },
  resources: { uri: true },
  resourceTemplates: { uriTemplate: true },
} as const;

const CONFLICT_TESTS = { resources: createResourceTest, resourceTemplates: createTemplateTest };

/** Most results have no URI, and are not parsed. */
export const MAY_HAVE_URI = /[uU]ri"|outputTemplate"/;

/** A server's URI as a grant gets it: unchanged, unless reading that would lead to anything else. */
export function exposeURI(
  reached: readonly ServerCatalog[],
  server: string,
  uri: string,
  grant: Grant,
): string {
  const reader = findResource(reached, uri, grant)?.server ?? server;
  return reader === server && !namesServer(reached, uri) ? uri : qualifyURI(server, uri);
}

/** Makes the links in a server's result lead back to that server. What was read keeps the URI that was asked for. */
export function exposeResult(
  catalog: { serversOf(grant: Grant): ServerCatalog[]; findServer(name: string): ServerCatalog | undefined },
  { grant, entry: { server }, request }: { grant: Grant; entry: CatalogEntry; request: MCPRequest },
  answer: Answer,
): Answer {
  if (answer.kind !== 'complete') return answer;
  let { result } = answer;
  for (const key in IN_RESULT) {
    const raw = result.get(key);
    if (raw === undefined || !MAY_HAVE_URI.test(raw)) continue;
    // A server that has no resources can only mean somebody else's.
    if (!catalog.findServer(server)?.hasResources(grant.id)) return answer;
    const reached = catalog.serversOf(grant);
    const asked = key === 'contents' ? readString(request.params.get('uri')) : undefined;
    const exposed = rewriteStrings(raw, IN_RESULT[key as keyof typeof IN_RESULT], (uri) =>
      asked !== undefined && uri === toOwnURI(server, asked) ? asked : exposeURI(reached, server, uri, grant),
    );
    if (exposed !== raw) result = new Map(result).set(key, exposed);
  }
  return result === answer.result ? answer : { ...answer, result };
}

/** Returns what makes the URIs in a definition of this kind lead to its own server. */
export function createDefinitionExposer(
  reached: readonly ServerCatalog[],
  kind: ListKind,
  grant: Grant,
  listGranted: (kind: ListKind) => CatalogEntry[],
): (entry: CatalogEntry, definition: RawJSON) => RawJSON {
  if (kind === 'prompts') return (_entry, definition) => definition;
  const hasConflict = kind === 'tools' ? undefined : CONFLICT_TESTS[kind](listGranted);
  return (entry, definition) => {
    if (kind === 'tools' && !MAY_HAVE_URI.test(definition)) return definition;
    return rewriteStrings(definition, IN_DEFINITION[kind], (uri) => {
      if (!hasConflict) return exposeURI(reached, entry.server, uri, grant);
      return hasConflict(entry) || namesServer(reached, uri) ? qualifyURI(entry.server, uri) : uri;
    });
  };
}

/** Whether an earlier server has the same URI. */
function createResourceTest(
  listGranted: (kind: ListKind) => CatalogEntry[],
): (resource: CatalogEntry) => boolean {
  const firsts = new Map(
    listGranted('resources')
      .map((entry) => [entry.ownName, entry] as const)
      .reverse(),
  );
  return (resource) => firsts.get(resource.ownName) !== resource;
}

/** Whether some expansion may be a resource of any other server, or match a template of an earlier one. */
function createTemplateTest(
  listGranted: (kind: ListKind) => CatalogEntry[],
): (template: CatalogEntry) => boolean {
  const startOf = ({ ownName }: CatalogEntry): string => ownName.split('{', 1)[0] ?? '';
  const resources = listGranted('resources');
  const templates = listGranted('resourceTemplates').map((entry) => [entry.server, startOf(entry)] as const);
  return (template) => {
    const start = startOf(template);
    for (const [server, other] of templates) {
      if (server === template.server) break;
      if (other.startsWith(start) || start.startsWith(other)) return true;
    }
    return resources.some(
      ({ server, ownName }) =>
        server !== template.server && ownName.startsWith(start) && matchesTemplate(template.ownName, ownName),
    );
  };
}

function namesServer(reached: readonly ServerCatalog[], uri: string): boolean {
  const server = readQualifiedURI(uri)?.server;
  return server !== undefined && reached.some(({ name }) => name === server);
}
