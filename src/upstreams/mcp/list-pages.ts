// The reader of a server's paginated lists, with limits on their size.
import type { Family } from '../../mcp/protocol.js';
import { type RawJSON, type ReadonlyMembers, readString, toMembers } from '../../mcp/raw-json.js';
import { splitArray } from '../../mcp/scan-json.js';
import type { Listing } from '../upstream.js';
import { RequestFailed, requireResult } from './handshake.js';
import type { Outcome } from './peer.js';

type SendRequest = (method: string, params: ReadonlyMembers) => Promise<Outcome>;

const MAX_ITEMS = 10_000;
const MAX_CHARACTERS = 32_000_000;

/** One family's part of a listing, from all of its pages. */
export async function readFamily(
  send: SendRequest,
  family: Family,
  warn: (problem: string) => void,
): Promise<Partial<Listing>> {
  const read = (method: string, key: string): Promise<RawJSON[]> => readPages(send, method, key, warn);
  if (family === 'prompts') return { prompts: await read('prompts/list', 'prompts') };
  if (family === 'tools') {
    return {
      tools: (await read('tools/list', 'tools')).map((definition) => ({
        definition,
        needs: { tool: ['tools'] },
      })),
    };
  }
  // Many servers have only one of the two, and refuse the other's method.
  const orNone = (error: unknown): RawJSON[] => {
    if (error instanceof RequestFailed && error.code === 'refused') return [];
    throw error;
  };
  const [resources, resourceTemplates] = await Promise.all([
    read('resources/list', 'resources').catch(orNone),
    read('resources/templates/list', 'resourceTemplates').catch(orNone),
  ]);
  return { resources, resourceTemplates };
}

async function readPages(
  send: SendRequest,
  method: string,
  key: string,
  warn: (problem: string) => void,
): Promise<RawJSON[]> {
  let items: RawJSON[] = [];
  const cursors = new Set<string>();
  let cursor: string | undefined;
  let characters = 0;
  do {
    const page = requireResult(await send(method, toMembers({ cursor })), method);
    const list = page.get(key);
    if (list?.[0] !== '[')
      throw new RequestFailed('refused', `its answer to ${method} has no "${key}" array`);
    items = items.concat(splitArray(list));
    if (Math.max(items.length, cursors.size) > MAX_ITEMS) {
      warn(`lists more than ${MAX_ITEMS} ${key}; the rest are left out`);
      return items.slice(0, MAX_ITEMS);
    }
    cursor = readString(page.get('nextCursor'));
    // An item is a slice of its page's text, and keeps all of that in memory.
    for (const member of page.values()) characters += member.length;
    if (cursor && characters > MAX_CHARACTERS) {
      warn(`lists ${key} of more than ${MAX_CHARACTERS} characters; the rest are left out`);
      return items;
    }
    // A cursor that comes round again would page for ever.
  } while (cursor && !cursors.has(cursor) && cursors.add(cursor));
  return items;
}
