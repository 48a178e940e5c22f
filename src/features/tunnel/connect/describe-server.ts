import { FAMILIES, type Family, MODERN_VERSION } from '../../../mcp/protocol.js';
import { toMembers } from '../../../mcp/raw-json.js';
import type { Answer } from '../../../mcp/request.js';
import type { Listing } from '../../../upstreams/upstream.js';

interface List {
  readonly family: Family;
  readonly key: Family | 'resourceTemplates';
}

export const LISTS: ReadonlyMap<string, List> = new Map([
  ['tools/list', { family: 'tools', key: 'tools' }],
  ['prompts/list', { family: 'prompts', key: 'prompts' }],
  ['resources/list', { family: 'resources', key: 'resources' }],
  ['resources/templates/list', { family: 'resources', key: 'resourceTemplates' }],
]);

const RELAYED_CAPABILITIES = [...FAMILIES, 'completions', 'logging'];
const UNCACHED = { ttlMs: 0, cacheScope: 'private' };

export function answerDiscover(listing: Listing | undefined): Answer {
  const { features = [], instructions } = listing?.handshake ?? {};
  const flagsOf = (name: string): object =>
    Object.fromEntries(
      features.flatMap((feature) =>
        feature.startsWith(`${name}.`) ? [[feature.slice(name.length + 1), true]] : [],
      ),
    );
  const capabilities = Object.fromEntries(
    RELAYED_CAPABILITIES.filter((name) => features.includes(name)).map((name) => [name, flagsOf(name)]),
  );
  const result = toMembers({ supportedVersions: [MODERN_VERSION], capabilities, instructions, ...UNCACHED });
  return { kind: 'complete', result };
}

export function answerList({ key }: List, listing: Listing | undefined): Answer {
  const items = key === 'tools' ? listing?.tools.map(({ definition }) => definition) : listing?.[key];
  return { kind: 'complete', result: toMembers(UNCACHED).set(key, `[${items ?? []}]`) };
}
