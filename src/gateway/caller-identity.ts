import { type Grant, listHeldRoles } from '../access/grants/grant.js';
import { isRawObject, type RawJSON, type ReadonlyMembers, writeObject } from '../mcp/raw-json.js';
import type { MCPRequest } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import type { Entry } from './entries.js';

/** In any case, because some decoders ignore it. A key's escapes are decoded by now. */
const OWN_KEY = /^hub\//i;

/** A request's `_meta` as its upstream gets it. Servers trust `hub/*` keys, so a caller's own never pass. */
export function identifyCaller(
  { meta, client }: MCPRequest,
  grant: Grant,
  { source }: Entry,
): ReadonlyMembers {
  const { identity, name } = source.config;
  if (!identity) return meta.size === 0 ? meta : dropOwnKeys(meta);
  const identified = dropOwnKeys(meta)
    .set('hub/principal', JSON.stringify(grant.principal))
    .set('hub/roles', JSON.stringify(listHeldRoles(grant, name)));
  if (!('kind' in source.config && source.config.kind === 'tunnel')) return identified;
  // `gatehouse connect` needs these to keep users and their clients apart, and to ask each as its era does.
  return identified
    .set('hub/user', JSON.stringify(grant.userID))
    .set('hub/grant', JSON.stringify(grant.id))
    .set('hub/clientVersion', JSON.stringify(client.version));
}

/** Each answer to a server's question has a `_meta` of its own. */
export function dropIdentityFromResponses(responses: RawJSON): RawJSON {
  return mapMembers(responses, (_id, response) =>
    mapMembers(response, (key, value) =>
      key.toLowerCase() === '_meta' && isRawObject(value)
        ? writeObject(dropOwnKeys(splitObject(value)))
        : value,
    ),
  );
}

export function dropOwnKeys(meta: ReadonlyMembers): Map<string, RawJSON> {
  const kept = new Map<string, RawJSON>();
  for (const [key, value] of meta) if (!OWN_KEY.test(key)) kept.set(key, value);
  return kept;
}

function mapMembers(raw: RawJSON, change: (key: string, value: RawJSON) => RawJSON): RawJSON {
  if (!isRawObject(raw)) return raw;
  return writeObject(new Map([...splitObject(raw)].map(([key, value]) => [key, change(key, value)])));
}
