// In search mode, a client gets a few tools that find, describe and call all the others.

import type { Grant } from '../../access/grants/grant.js';
import { eraOf } from '../../mcp/protocol.js';
import { type ReadonlyMembers, readString, toMembers } from '../../mcp/raw-json.js';
import { type Answer, type ClientProfile, type MCPRequest, toolError } from '../../mcp/request.js';
import { findClientTasks } from '../../mcp/tasks.js';
import { quote } from '../../platform/text.js';
import { callUpstream } from '../call.js';
import { auditCall } from '../call-audit.js';
import { type CatalogEntry, definitionFor, isUsableWith } from '../catalog/entries.js';
import type { GatewayContext } from '../context.js';
import { refreshLists } from '../list-refresh.js';
import { rereadGrant } from '../live-grant.js';
import { readArguments, readToolName, refuseArguments, unwrapCall } from './arguments.js';
import { DEFAULT_LIMIT, MAX_LIMIT } from './definitions.js';
import { explainGrant } from './grant-guide.js';
import type { ToolFinder } from './tool-finder.js';

type Tool = (grant: Grant, request: MCPRequest) => Promise<Answer>;

/**
 * Answers `tools/call` for a grant in search mode. The three tools that read stand in for `tools/list`, and like
 * it are neither audited nor counted as calls.
 */
export function createSearchMode(context: GatewayContext): Tool {
  const { catalog } = context;
  let finder: Promise<ToolFinder> | undefined;

  /** Waits as a list does. Returns the grant as it stands after that. */
  async function awaitTools(grant: Grant): Promise<Grant> {
    await catalog.settled;
    await refreshLists(context, grant, 'tools');
    return rereadGrant(context.store, grant);
  }

  const searchTools: Tool = async (grant, { params, client }) => {
    const given = readArguments(params, ['query', 'limit']);
    if ('kind' in given) return given;
    const query = readString(given.get('query'))?.trim();
    if (!query) return refuseArguments('"query" must be a few words that say what the tool should do.');
    const limit = readLimit(given);
    if (limit === undefined) return refuseArguments(`"limit" must be a whole number from 1 to ${MAX_LIMIT}.`);

    finder ??= import('./tool-finder.js').then(({ createToolFinder }) => createToolFinder());
    const find = await finder;
    const callable = catalog.listTools(await awaitTools(grant)).filter((tool) => isCallable(tool, client));
    const tools = await find(callable, query, limit);
    const lines = tools.map(({ name, description }) => (description ? `${name}: ${description}` : name));
    const text =
      lines.join('\n') || 'No tool matches. Try other words, or see how_it_works for what there is.';
    return {
      kind: 'complete',
      result: toTextResult(text).set('structuredContent', JSON.stringify({ tools })),
    };
  };

  const describeTool: Tool = async (checked, { params, client }) => {
    const given = readArguments(params, ['name']);
    if ('kind' in given) return given;
    const name = readToolName(given);
    if (typeof name !== 'string') return name;
    const grant = await awaitTools(checked);
    const entry = catalog.findTool(name, grant);
    const definition =
      entry && isCallable(entry, client) ? definitionFor(entry, grant)?.[eraOf(client.version)] : undefined;
    return definition === undefined
      ? toolError('unknown_tool', `there is no tool ${quote(name, 128)}. Find its name with search_tools.`)
      : { kind: 'complete', result: toTextResult(definition).set('structuredContent', definition) };
  };

  const callTool: Tool = (grant, request) => {
    const params = unwrapCall(request.params);
    // The client knows no schema but call_tool's, so it has mirrored no argument in a header.
    if (!('kind' in params)) return callUpstream(context, grant, { ...request, params, headers: undefined });
    context.checkRate(grant);
    return auditCall(context, grant, request, async () => params);
  };

  const howItWorks: Tool = async (grant) => ({
    kind: 'complete',
    result: toTextResult(explainGrant(catalog, await awaitTools(grant))),
  });

  const tools = new Map([
    ['search_tools', searchTools],
    ['describe_tool', describeTool],
    ['call_tool', callTool],
    ['how_it_works', howItWorks],
  ]);
  // Any other name is called as ever, for a client that still has the whole list and for an app's view.
  return (grant, request) =>
    tools.get(readString(request.params.get('name')) ?? '')?.(grant, request) ??
    callUpstream(context, grant, request);
}

/** The params under which the audit trail knows a `tools/call` in search mode. */
export function toAuditedParams(params: ReadonlyMembers): ReadonlyMembers {
  const unwrapped = readString(params.get('name')) === 'call_tool' ? unwrapCall(params) : params;
  return 'kind' in unwrapped ? params : unwrapped;
}

/** A legacy client asks for a task only where a tool's definition says so, and that of call_tool cannot. */
function isCallable(tool: CatalogEntry, client: ClientProfile): boolean {
  return isUsableWith(tool, findClientTasks(client) === 'modern' ? ['modern'] : []);
}

function readLimit(given: ReadonlyMembers): number | undefined {
  const limit = Number(given.get('limit') ?? DEFAULT_LIMIT);
  return Number.isInteger(limit) && limit >= 1 ? Math.min(limit, MAX_LIMIT) : undefined;
}

function toTextResult(text: string): Map<string, string> {
  return toMembers({ content: [{ type: 'text', text }] });
}
