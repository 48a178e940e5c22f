// These are MCP's revisions, metadata keys and error codes.
import { VERSION } from '../platform/version.js';

/** `modern` is 2026-07-28 and later. `legacy` is every revision that starts with `initialize`. */
export type Era = 'modern' | 'legacy';

export const MODERN_VERSION = '2026-07-28';
export const LATEST_LEGACY_VERSION = '2025-11-25';
export const OLDEST_LEGACY_VERSION = '2025-03-26';
export const LEGACY_VERSIONS: readonly string[] = [
  LATEST_LEGACY_VERSION,
  '2025-06-18',
  OLDEST_LEGACY_VERSION,
];
export const SUPPORTED_VERSIONS: readonly string[] = [MODERN_VERSION, ...LEGACY_VERSIONS];

export function eraOf(version: string): Era {
  return version === MODERN_VERSION ? 'modern' : 'legacy';
}

/** How the gateway names itself, as a server and as a client. */
export const IMPLEMENTATION = { name: 'gatehouse', title: 'Gatehouse', version: VERSION } as const;

export const META = {
  progressToken: 'progressToken',
  version: 'io.modelcontextprotocol/protocolVersion',
  capabilities: 'io.modelcontextprotocol/clientCapabilities',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  logLevel: 'io.modelcontextprotocol/logLevel',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  subscriptionID: 'io.modelcontextprotocol/subscriptionId',
  /** On a tunnel, the id of the request that a log line belongs to. */
  relatedRequest: 'hub/request',
} as const;

export const ERROR = {
  parse: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  /** Legacy only. */
  resourceNotFound: -32002,
  /** Legacy only. */
  urlElicitationRequired: -32042,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
} as const;

/** The lists whose changes a server announces. `resources` covers templates too. */
export const FAMILIES = ['tools', 'prompts', 'resources'] as const;

export type Family = (typeof FAMILIES)[number];

export const LOG_LEVELS: readonly string[] = [
  'debug',
  'info',
  'notice',
  'warning',
  'error',
  'critical',
  'alert',
  'emergency',
];

/** MCP Apps needs nothing of a gateway but resources and untouched metadata. */
export const APPS_EXTENSION = 'io.modelcontextprotocol/ui';
