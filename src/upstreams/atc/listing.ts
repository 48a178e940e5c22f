// The list of atc's tools, with their roles and the features that each needs.
import type { RawJSON } from '../../mcp/raw-json.js';
import type { Handshake, Listing, Needs } from '../upstream.js';
import type { Feature } from './handshake.js';
import { MESSAGE_TOOLS } from './tools/message-tools.js';
import { SESSION_TOOLS } from './tools/session-tools.js';
import { SPAWN_TOOLS } from './tools/spawn-tools.js';
import type { AtcTool } from './tools/tool.js';
import { WATCH_TOOLS } from './tools/watch-tools.js';

export const TOOLS: readonly AtcTool[] = [...WATCH_TOOLS, ...SPAWN_TOOLS, ...MESSAGE_TOOLS, ...SESSION_TOOLS];

export function buildListing(handshake: Handshake, ownerReach: boolean): Listing {
  // A daemon without this feature ignores `as`, and would answer a remote caller as it answers its owner.
  const remoteCaller: readonly Feature[] = ownerReach ? [] : ['request.principal'];
  const roles: Record<AtcTool['role'], string[]> = { read: [], message: [], spawn: [], kill: [] };
  for (const tool of TOOLS) roles[tool.role].push(tool.name);
  return {
    handshake,
    tools: TOOLS.map((tool) => ({
      definition: buildDefinition(tool),
      needs: buildNeeds(tool, remoteCaller),
    })),
    roles,
  };
}

function buildDefinition(tool: AtcTool): RawJSON {
  const inputs = Object.entries(tool.inputs);
  const required = inputs.filter(([, input]) => input.required).map(([name]) => name);
  return JSON.stringify({
    name: tool.name,
    title: tool.title,
    description: tool.description,
    inputSchema: {
      type: 'object',
      properties: Object.fromEntries(
        inputs.map(([name, { schema, description }]) => [name, { ...schema, description }]),
      ),
      required: required.length > 0 ? required : undefined,
      additionalProperties: false,
    },
    outputSchema: tool.output?.schema,
    annotations: {
      readOnlyHint: tool.role === 'read',
      destructiveHint: tool.destructive ?? false,
      openWorldHint: tool.openWorld ?? false,
    },
  });
}

function buildNeeds(tool: AtcTool, remoteCaller: readonly Feature[]): Needs {
  return {
    tool: tool.feature === undefined ? [] : [tool.feature],
    remoteCaller,
    arguments: Object.entries(tool.inputs).flatMap(([name, { feature, idle }]) =>
      feature === undefined ? [] : [{ name, feature, idle }],
    ),
    outputSchema: tool.output?.feature === undefined ? [] : [tool.output.feature],
  };
}
