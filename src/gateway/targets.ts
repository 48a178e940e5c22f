// A target is what a request names: a tool, a prompt, a resource or a resource template.

import type { Grant } from '../access/grants/grant.js';
import { ERROR, eraOf, type Family } from '../mcp/protocol.js';
import { isRawObject, type Members, readString, writeObject, writeString } from '../mcp/raw-json.js';
import { type Answer, errorAnswer, type MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { quote } from '../platform/text.js';
import type { CallOwner } from './call-router.js';
import type { Catalog } from './catalog/catalog.js';
import type { CatalogEntry } from './catalog/entries.js';
import { toOwnURI } from './catalog/qualified-uri.js';
import { listCompletionCandidates, listResourceCandidates } from './catalog/resource-lookup.js';

/** It holds all that differs between the methods that reach an upstream. */
export interface Target {
  readonly kind: 'target';
  readonly family: Family;
  /** The exposed name of the tool or prompt, or the URI. */
  readonly name: string;
  /** Among replicas, this one has the task that the request is about. */
  readonly owner?: CallOwner | undefined;
  /** Lists the entries that the name may lead to, best first, whether or not the grant covers them. */
  listCandidates(catalog: Catalog, grant: Grant): Iterable<CatalogEntry>;
  /** Makes the params name the entry as its upstream does. */
  rename(params: Members, entry: CatalogEntry): void;
  /** Gives the one answer for a name that is unknown and for one that is not granted. */
  refuseAsUnknown(): Answer;
}

/** Reads the request's target, or gives the answer to a request that names none. */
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
  if (method !== 'tools/call') return toNamed('prompts', name, rename);
  return toNamed('tools', name, rename, search ? 'find it with search_tools' : undefined);
}

function readCompletionTarget(request: MCPRequest): Target | Answer {
  const raw = request.params.get('ref');
  const ref = raw !== undefined && isRawObject(raw) ? splitObject(raw) : new Map();
  const type = readString(ref.get('type'));
  const name = readString(ref.get(type === 'ref/prompt' ? 'name' : 'uri'));
  if (name === undefined || (type !== 'ref/prompt' && type !== 'ref/resource')) {
    return invalid('"ref" must name a prompt or a resource template.');
  }
  // The reference is written anew, so that the upstream reads no key that was not checked.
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
    return toNamed('prompts', name, (params, entry) => rename(params, 'name', entry.ownName));
  return {
    kind: 'target',
    family: 'resources',
    name,
    listCandidates: (catalog, grant) => listCompletionCandidates(catalog.serversOf(grant), name, grant.id),
    rename: (params, entry) => rename(params, 'uri', entry.ownName),
    refuseAsUnknown: () => invalid(`Unknown resource template: ${quote(name, 128)}.`),
  };
}

function toNamed(
  family: 'tools' | 'prompts',
  name: string,
  rename: Target['rename'],
  advice?: string,
): Target {
  return {
    kind: 'target',
    family,
    name,
    listCandidates: (catalog, grant) => catalog.listCandidates(family, name, grant),
    rename,
    refuseAsUnknown: () =>
      invalid(
        `Unknown ${family.slice(0, -1)}: ${quote(name, 128)}. It may have been removed or renamed; ${advice ?? `list the ${family} again`}.`,
      ),
  };
}

export function toResource(
  uri: string,
  { client }: Pick<MCPRequest, 'client'>,
  linkedBy?: readonly string[],
): Target {
  const code = eraOf(client.version) === 'modern' ? ERROR.invalidParams : ERROR.resourceNotFound;
  return {
    kind: 'target',
    family: 'resources',
    name: uri,
    listCandidates: (catalog, grant) =>
      listResourceCandidates(catalog.serversOf(grant), uri, grant.id, linkedBy),
    rename(params, { server }) {
      const own = toOwnURI(server, uri);
      if (own !== uri) params.set('uri', writeString(own));
    },
    refuseAsUnknown: () => errorAnswer(code, `Resource not found: ${quote(uri, 256)}.`, { uri }),
  };
}

export function refuseAsAmbiguous(ownName: string, exposedNames: readonly string[]): Answer {
  return invalid(
    `Ambiguous tool: several servers have ${quote(ownName, 128)}. Call it as ${exposedNames.join(' or ')}, or grant this client only one of those servers.`,
  );
}

function invalid(message: string): Answer {
  return errorAnswer(ERROR.invalidParams, message);
}
