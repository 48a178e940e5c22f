// Every name and attribute of a span is made here, by OpenTelemetry's semantic conventions for MCP.
// A name comes from the catalog and never from a request. A resource's URI is an argument, so it is left out.
import { type Attributes, SpanKind } from '@opentelemetry/api';
import { match } from 'ts-pattern';
import type { ServerConfig } from '../../config/config.js';
import type { OutgoingCall, ReceivedRequest } from '../../gateway/call-tracer.js';
import type { CatalogEntry } from '../../gateway/catalog/entries.js';
import { SEARCH_MODE_LIST } from '../../gateway/search/definitions.js';
import { SUPPORTED_VERSIONS } from '../../mcp/protocol.js';
import { readString } from '../../mcp/raw-json.js';
import { type Answer, errorCodeOf } from '../../mcp/request.js';
import type { TransportFailure } from '../../upstreams/upstream.js';

/** These codes blame the caller, so the conventions do not count them as a server's errors. */
const CALLER_ERRORS = [-32700, -32600, -32601, -32602, -32002];

/** The client chooses a request's id, which is recorded only if it is a number, a UUID or the like. */
const PLAIN_ID = /^[\w.:-]{1,40}$/;

const SEARCH_TOOLS: readonly string[] = SEARCH_MODE_LIST.map((tool) => JSON.parse(tool).name);

export function nameSpan(method: string, attributes: Attributes): string {
  const target = attributes['gen_ai.tool.name'] ?? attributes['gen_ai.prompt.name'];
  return target ? `${method} ${target}` : method;
}

export function describeRequest({ message, client, grant, sessionID }: ReceivedRequest): Attributes {
  const { method, params } = message;
  const id = readString(message.id) ?? message.id;
  const searchTool = grant.search && method === 'tools/call' && readString(params.get('name'));
  return {
    ...describeMethod(method, client.version),
    'gen_ai.tool.name': SEARCH_TOOLS.find((name) => name === searchTool),
    'jsonrpc.request.id': PLAIN_ID.test(id) ? id : undefined,
    'mcp.session.id': sessionID,
    'network.transport': 'tcp',
    'network.protocol.name': 'http',
    'user.id': grant.userID,
    'gatehouse.grant.id': grant.id,
  };
}

export function describeSending({ call, entry, handshake }: OutgoingCall): Attributes {
  return {
    ...describeMethod(call.request.method, handshake.protocolVersion),
    ...describeEntry(entry, entry.ownName),
    ...describeTransport(entry.source.config as ServerConfig),
  };
}

export function describeEntry({ server, family }: CatalogEntry, name: string): Attributes {
  return {
    'gatehouse.server': server,
    'gen_ai.tool.name': family === 'tools' ? name : undefined,
    'gen_ai.prompt.name': family === 'prompts' ? name : undefined,
  };
}

export function describeOutcome(outcome: Answer | TransportFailure, kind: SpanKind): Attributes {
  switch (outcome.kind) {
    case 'complete':
      return outcome.result.get('isError') === 'true' ? { 'error.type': 'tool_error' } : {};
    case 'input_required':
      return {};
    case 'cancelled':
      return { 'error.type': 'cancelled' };
    case 'lost':
      return { 'error.type': outcome.code };
    case 'error': {
      const code = errorCodeOf(outcome);
      if (!Number.isInteger(code)) return { 'error.type': '_OTHER' };
      const status = { 'rpc.response.status_code': String(code) };
      const isCallers = kind === SpanKind.SERVER && CALLER_ERRORS.includes(code);
      return isCallers ? status : { ...status, 'error.type': String(code) };
    }
  }
}

function describeMethod(method: string, version: string): Attributes {
  return {
    'mcp.method.name': method,
    // A REST API and atc have versions that are not MCP's.
    'mcp.protocol.version': SUPPORTED_VERSIONS.find((known) => known === version),
    'gen_ai.operation.name': method === 'tools/call' ? 'execute_tool' : undefined,
  };
}

function describeTransport(config: ServerConfig): Attributes {
  const overHTTP = (url: string | undefined): Attributes => ({
    'network.transport': 'tcp',
    'network.protocol.name': 'http',
    ...describeAddress(URL.parse(url ?? ''), config),
  });
  return match(config)
    .with({ kind: 'stdio' }, () => ({ 'network.transport': 'pipe' }))
    .with({ kind: 'atc' }, () => ({ 'network.transport': 'unix' }))
    .with({ kind: 'tunnel' }, () => ({ 'network.transport': 'tcp', 'network.protocol.name': 'websocket' }))
    .with({ kind: 'http' }, ({ url }) => overHTTP(url))
    .with({ kind: 'openapi' }, ({ baseUrl }) => overHTTP(baseUrl))
    .with({ kind: 'webhooks' }, () => ({}))
    .exhaustive();
}

/** The host is left out if it comes from a secret, or holds one. */
function describeAddress(url: URL | null, { secrets = [] }: ServerConfig): Attributes {
  if (!url) return {};
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const values = secrets.map((value) => value.toLowerCase());
  if (values.some((value) => value.includes(host) || host.includes(value))) return {};
  return {
    'server.address': host,
    'server.port': Number(url.port || (url.protocol === 'https:' ? 443 : 80)),
  };
}
