// The reader of a server's paginated lists, with limits on their size.
import type { Era, Family } from '../../mcp/protocol.js';
import { type RawJSON, type ReadonlyMembers, readString, toMembers } from '../../mcp/raw-json.js';
import { splitArray } from '../../mcp/scan-json.js';
import type { Listing } from '../upstream.js';
import { RequestFailed, requireResult } from './handshake.js';
import type { Outcome } from './peer.js';

type SendRequest = (method: string, params: ReadonlyMembers) => Promise<Outcome>;

interface ReadOptions {
  readonly era: Era | undefined;
  warn(problem: string): void;
}

const MAX_ITEMS = 10_000;
const MAX_CHARACTERS = 32_000_000;

/** One family's part of a listing, from all of its pages. */
export async function readFamily(
  send: SendRequest,
  family: Family,
  options: ReadOptions,
): Promise<Partial<Listing>> {
  const read = (method: string, key: string): Promise<RawJSON[]> => readPages(send, method, key, options);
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
  { era, warn }: ReadOptions,
): Promise<RawJSON[]> {
  let items: RawJSON[] = [];
  const cursors = new Set<string>();
  let cursor: string | undefined;
  let characters = 0;
  do {
    const outcome = await send(method, toMembers({ cursor }));
    // A server that meant "no more" by an empty cursor refuses it, or starts again.
    if (cursor === '' && outcome.kind === 'error') break;
    const page = requireResult(outcome, method);
    const list = page.get(key);
    if (list?.[0] !== '[')
      throw new RequestFailed('refused', `its answer to ${method} has no "${key}" array`);
    const listed = splitArray(list);
    if (cursor === '' && listed.length > 0 && listed[0] === items[0]) break;
    items = items.concat(listed);
    if (Math.max(items.length, cursors.size) > MAX_ITEMS) {
      warn(`lists more than ${MAX_ITEMS} ${key}; the rest are left out`);
      return items.slice(0, MAX_ITEMS);
    }
    cursor = readString(page.get('nextCursor'));
    // Many legacy servers send an empty cursor with their last page.
    if (cursor === '' && era !== 'modern') break;
    // An item is a slice of its page's text, and keeps all of that in memory.
    for (const member of page.values()) characters += member.length;
    if (cursor !== undefined && characters > MAX_CHARACTERS) {
      warn(`lists ${key} of more than ${MAX_CHARACTERS} characters; the rest are left out`);
      return items;
    }
    // A cursor that comes round again would page for ever.
  } while (cursor !== undefined && !cursors.has(cursor) && cursors.add(cursor));
  return items;
}
