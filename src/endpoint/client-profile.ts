// This module finds out which revision of MCP a request speaks, and what its client can do.
import type { IncomingHttpHeaders } from 'node:http';
import { checkStandardHeaders, mismatch } from '../mcp/mirrored-headers.js';
import type { ClientRequest } from '../mcp/parse-message.js';
import {
  ERROR,
  LEGACY_VERSIONS,
  META,
  MODERN_VERSION,
  OLDEST_LEGACY_VERSION,
  SUPPORTED_VERSIONS,
} from '../mcp/protocol.js';
import { isRawObject, readString } from '../mcp/raw-json.js';
import { Refusal } from '../mcp/refusal.js';
import type { ClientProfile } from '../mcp/request.js';

/**
 * A modern request says who sends it in `_meta`, and those keys are moved into the profile. A legacy one has only
 * its session. Throws a Refusal.
 */
export function identifyClient(
  message: ClientRequest,
  headers: IncomingHttpHeaders,
  session: ClientProfile | undefined,
): ClientProfile {
  const { meta, method } = message;
  const header = headers['mcp-protocol-version'] as string | undefined;
  const declared = readString(meta.get(META.version));
  const capabilities = meta.get(META.capabilities);
  const info = meta.get(META.clientInfo);
  meta.delete(META.version);
  meta.delete(META.capabilities);
  meta.delete(META.clientInfo);

  if (declared !== undefined && header !== undefined && declared !== header) {
    throw mismatch('MCP-Protocol-Version', `_meta["${META.version}"]`);
  }
  // `initialize` negotiates in its params, whatever the header says.
  const version = declared ?? (method === 'initialize' ? undefined : header);
  if (version === undefined || LEGACY_VERSIONS.includes(version) || version === '2024-11-05') {
    checkStandardHeaders(message, headers, false);
    if (method === 'server/discover') return { version: MODERN_VERSION, capabilities: '{}', info };
    return session ?? { version: version ?? OLDEST_LEGACY_VERSION, capabilities: '{}', info: undefined };
  }
  if (version !== MODERN_VERSION) {
    const advice = 'Unsupported protocol version. Use one of those listed.';
    const data = { supported: SUPPORTED_VERSIONS, requested: version };
    throw new Refusal(400, ERROR.unsupportedVersion, advice, data);
  }
  if (declared === undefined || capabilities === undefined || !isRawObject(capabilities)) {
    const missing = declared === undefined ? META.version : META.capabilities;
    throw new Refusal(
      400,
      ERROR.invalidParams,
      `A ${MODERN_VERSION} request needs params._meta["${missing}"].`,
    );
  }
  // Some hosted clients drop every MCP header. With none sent, there is nothing to disagree with the body.
  checkStandardHeaders(message, headers, header !== undefined);
  return { version, capabilities, info };
}
