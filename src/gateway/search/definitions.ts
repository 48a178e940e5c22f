// The definitions of search mode's own tools.
import type { RawJSON } from '../../mcp/raw-json.js';

export const DEFAULT_LIMIT = 10;
export const MAX_LIMIT = 50;

const NAME = { type: 'string', description: "The tool's name, exactly as search_tools gave it." };
const ONLY_READS = { readOnlyHint: true, openWorldHint: false };

function toSchema(properties: object, required: readonly string[]): object {
  return { type: 'object', properties, required, additionalProperties: false };
}

/** The whole tool list of a grant in search mode. It names nothing live, so a client may keep it for good. */
export const SEARCH_MODE_LIST: readonly RawJSON[] = [
  {
    name: 'search_tools',
    title: 'Search tools',
    description:
      'Find tools for a task among all that you may use. Answers with their names and a line each, best first. ' +
      'It matches words, so if nothing fits, try other words.',
    inputSchema: toSchema(
      {
        query: {
          type: 'string',
          description: 'The action and its object in a few words, such as "create calendar event".',
        },
        limit: { type: 'integer', minimum: 1, maximum: MAX_LIMIT, default: DEFAULT_LIMIT },
      },
      ['query'],
    ),
    annotations: ONLY_READS,
  },
  {
    name: 'describe_tool',
    title: 'Describe a tool',
    description: "Get a tool's full description and input schema. Do this before you first call it.",
    inputSchema: toSchema({ name: NAME }, ['name']),
    annotations: ONLY_READS,
  },
  {
    name: 'call_tool',
    title: 'Call a tool',
    description: "Run a tool that search_tools found. Answers with that tool's own result.",
    inputSchema: toSchema(
      {
        name: NAME,
        arguments: {
          type: 'object',
          description: "The tool's arguments, as its input schema describes them.",
          additionalProperties: true,
        },
      },
      ['name'],
    ),
    // It stands for any tool, so it claims the least.
    annotations: { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
  },
  {
    name: 'how_it_works',
    title: 'How it works',
    description:
      "Explain the servers that you may use, your roles on them, which calls wait for the user's approval, " +
      "and each server's own instructions.",
    inputSchema: toSchema({}, []),
    annotations: ONLY_READS,
  },
].map((tool) => JSON.stringify(tool));

export const SEARCH_LOOP =
  'Tools are searched for here, not listed. Find one with search_tools, read its input schema with ' +
  'describe_tool, then run it with call_tool.';

export const SEARCH_INSTRUCTIONS = `${SEARCH_LOOP} Call how_it_works first, for the servers that you may use and their own instructions.`;
