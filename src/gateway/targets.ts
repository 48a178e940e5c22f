// A target is what a request names: a tool, a prompt, a resource or a resource template.
import type { Grant } from '../access/grants/grant.js';
import { ERROR, eraOf, type Family } from '../mcp/protocol.js';
import { isRawObject, type Members, readString, writeObject, writeString } from '../mcp/raw-json.js';
import { type Answer, errorAnswer, type MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { within } from '../platform/clock.js';
import { quote } from '../platform/text.js';
import { LinkableTarget } from './account-linking.js';
import type { Catalog } from './catalog/catalog.js';
import type { CatalogEntry } from './catalog/entries.js';
import { toOwnURI } from './catalog/qualified-uri.js';
import { findResource, findTemplate } from './catalog/resource-lookup.js';
import type { GatewayContext } from './context.js';

/** What a request is aimed at: all that differs between the methods that reach an upstream. */
export interface Target {
  readonly family: Family;
  find(catalog: Catalog, grant: Grant): CatalogEntry | undefined;
  /** Makes the params name the entry as its upstream does. */
  rename(params: Members, entry: CatalogEntry): void;
  /** The one answer for unknown and for ungranted. */
  unknown(): Answer;
  /** After a miss, deals with a name that may be of an account that the user has yet to link. */
  admit?(context: GatewayContext, grant: Grant): Promise<void>;
}

/** The request's target, or the answer to a request that names none. */
export function readTarget(request: MCPRequest, { search }: Grant): Target | Answer {
  const { method, params } = request;
  const args = params.get('arguments');
  if (args !== undefined && !isRawObject(args)) return invalid('"arguments" must be an object.');
  if (method === 'completion/complete') return readCompletionTarget(request);

  const key = method.startsWith('resources/') ? 'uri' : 'name';
  const name = readString(params.get(key));
  if (name === undefined) return invalid(`${method} needs a string "${key}".`);
  if (key === 'uri') return toResource(name, request);
  const rename: Target['rename'] = (own, entry) => own.set('name', writeString(entry.ownName));
  if (method !== 'tools/call') return toNamed('prompts', request, name, rename);
  return toNamed('tools', request, name, rename, search ? 'find it with search_tools' : undefined);
}

function readCompletionTarget(request: MCPRequest): Target | Answer {
  const raw = request.params.get('ref');
  const ref = raw !== undefined && isRawObject(raw) ? splitObject(raw) : new Map();
  const type = readString(ref.get('type'));
  const name = readString(ref.get(type === 'ref/prompt' ? 'name' : 'uri'));
  if (name === undefined || (type !== 'ref/prompt' && type !== 'ref/resource')) {
    return invalid('"ref" must name a prompt or a resource template.');
  }
  // Written anew, so that the upstream reads no key that we did not check.
  const rename = (params: Members, key: string, value: string): void =>
    void params.set(
      'ref',
      writeObject(
        new Map([
          ['type', `"${type}"`],
          [key, JSON.stringify(value)],
        ]),
      ),
    );
  if (type === 'ref/prompt')
    return toNamed('prompts', request, name, (params, entry) => rename(params, 'name', entry.ownName));
  return {
    family: 'resources',
    find: (catalog, grant) => findTemplate(catalog.serversOf(grant), name, grant),
    rename: (params, entry) => rename(params, 'uri', entry.ownName),
    unknown: () => invalid(`Unknown resource template: ${quote(name, 128)}.`),
  };
}

function toNamed(
  family: 'tools' | 'prompts',
  request: MCPRequest,
  name: string,
  rename: Target['rename'],
  advice?: string,
): Target {
  const linkable = new LinkableTarget(request);
  return {
    family,
    find(catalog, grant) {
      const entry = family === 'tools' ? catalog.findTool(name, grant) : catalog.findPrompt(name, grant);
      return linkable.keep(entry, catalog, grant);
    },
    rename,
    admit: (context, grant) => linkable.admit(context, grant, name),
    unknown: () =>
      linkable.obstacle ??
      invalid(
        `Unknown ${family.slice(0, -1)}: ${quote(name, 128)}. It may have been removed or renamed; ${advice ?? `list the ${family} again`}.`,
      ),
  };
}

export function toResource(uri: string, { client }: Pick<MCPRequest, 'client'>): Target {
  const code = eraOf(client.version) === 'modern' ? ERROR.invalidParams : ERROR.resourceNotFound;
  return {
    family: 'resources',
    find: (catalog, grant) => findResource(catalog.serversOf(grant), uri, grant),
    rename(params, { server }) {
      const own = toOwnURI(server, uri);
      if (own !== uri) params.set('uri', writeString(own));
    },
    unknown: () => errorAnswer(code, `Resource not found: ${quote(uri, 256)}.`, { uri }),
  };
}

const FRESHEN_MS = 1000;

/** Gives a grant's servers a moment to bring a list up to date. */
export async function refreshLists(context: GatewayContext, grant: Grant, family: Family): Promise<void> {
  const { catalog, clock } = context;
  await loadAccounts(context, grant);
  const reading = catalog
    .serversOf(grant)
    .flatMap(({ running }) => running?.upstream.freshen?.(family, grant.id) ?? []);
  if (reading.length > 0) await within(clock, FRESHEN_MS, Promise.all(reading));
  await catalog.accepted(grant);
}

/** Brings up to date what a grant has of its user's own accounts. */
export function loadAccounts({ catalog }: GatewayContext, grant: Grant): Promise<unknown> {
  return Promise.all(
    catalog.serversOf(grant).flatMap(({ accounts }) => accounts?.load(grant.id, grant.userID) ?? []),
  );
}

/** After a miss: the entry may be on its way, from a server that is starting or that has just made it. */
export async function awaitTarget(
  context: GatewayContext,
  grant: Grant,
  target: Target,
): Promise<CatalogEntry | undefined> {
  const { catalog } = context;
  let stopWatching = (): void => {};
  await new Promise((resolve, reject) => {
    stopWatching = catalog.watch(() => void (target.find(catalog, grant) && resolve(undefined)));
    const waits = catalog.isSettled
      ? [refreshLists(context, grant, target.family)]
      : [Promise.all([catalog.settled, loadAccounts(context, grant)]).then(() => catalog.accepted(grant))];
    Promise.all(waits).then(resolve, reject);
  }).finally(() => stopWatching());
  if (!target.find(catalog, grant)) await target.admit?.(context, grant);
  return target.find(catalog, grant);
}

function invalid(message: string): Answer {
  return errorAnswer(ERROR.invalidParams, message);
}
