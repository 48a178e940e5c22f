// The handshake, which finds out a server's protocol era and capabilities.
import {
  APPS_EXTENSION,
  ERROR,
  IMPLEMENTATION,
  LATEST_LEGACY_VERSION,
  META,
  MODERN_VERSION,
} from '../../mcp/protocol.js';
import { isRecord, type ReadonlyMembers, readString, readValue, toMembers } from '../../mcp/raw-json.js';
import { type Clock, within } from '../../platform/clock.js';
import { quote } from '../../platform/text.js';
import type { Handshake, TransportFailure } from '../upstream.js';
import type { Outcome, Peer } from './peer.js';

/**
 * What a server is told that its client can do, when it may be any client. Some servers list a tool only
 * for such a client. It leaves out `roots`, since servers widen their file access from them.
 */
export const SHARED_CAPABILITIES = {
  elicitation: { form: {}, url: {} },
  sampling: { tools: {} },
  extensions: { [APPS_EXTENSION]: { mimeTypes: ['text/html;profile=mcp-app'] } },
} as const;

/** The `_meta` of the requests that the gateway makes for itself to a modern server. */
export function buildOwnMeta(offer: object): ReadonlyMembers {
  return toMembers({
    [META.version]: MODERN_VERSION,
    [META.capabilities]: offer,
    [META.clientInfo]: IMPLEMENTATION,
  });
}

interface NegotiationOptions {
  readonly offer: object;
  /** Whether to ask for the modern era first, and for how long. Over HTTP, silence says nothing of the era. */
  readonly probe: 'never' | 'patiently' | { readonly clock: Clock; readonly ms: number };
}

/** A request of the gateway's own got no result. */
export class RequestFailed extends Error {
  /** This is `refused` if the server answered with an error. */
  readonly code: TransportFailure['code'] | 'refused';

  constructor(code: RequestFailed['code'], message: string) {
    super(message);
    this.code = code;
  }
}

/** Finds out a server's era and what it can do. Throws an error that says why it could not. */
export async function negotiate(peer: Peer, { offer, probe }: NegotiationOptions): Promise<Handshake> {
  let discovered: Handshake | undefined;
  if (probe !== 'never') {
    const asked = peer.request({ method: 'server/discover', meta: buildOwnMeta(offer) }).then((outcome) => {
      discovered = readDiscovery(outcome);
      return outcome;
    });
    const outcome = await (probe === 'patiently' ? asked : within(probe.clock, probe.ms, asked));
    if (outcome?.kind === 'lost' && outcome.code !== 'bad_reply')
      throw new RequestFailed(outcome.code, outcome.reason);
    if (outcome) refuseFutureServer(outcome);
  }

  if (!discovered) {
    const params = toMembers({
      protocolVersion: LATEST_LEGACY_VERSION,
      capabilities: offer,
      clientInfo: IMPLEMENTATION,
    });
    const outcome = await peer.request({ method: 'initialize', params });
    // A modern server that was slow to start answers the probe late, and then refuses `initialize`.
    if (outcome.kind !== 'error' || !discovered) {
      const result = requireResult(outcome, 'initialize');
      const version = readString(result.get('protocolVersion')) ?? '';
      peer.version =
        /^\d{4}-\d\d-\d\d$/.test(version) && version < MODERN_VERSION ? version : LATEST_LEGACY_VERSION;
      peer.notify('notifications/initialized');
      return toHandshake(peer.version, result);
    }
  }
  peer.version = MODERN_VERSION;
  return discovered;
}

export function requireResult(outcome: Outcome, method: string): ReadonlyMembers {
  if (outcome.kind === 'complete') return outcome.result;
  if (outcome.kind === 'lost') throw new RequestFailed(outcome.code, outcome.reason);
  if (outcome.kind === 'cancelled') throw new RequestFailed('unavailable', `it did not answer ${method}`);
  const detail = outcome.kind === 'error' ? JSON.parse(outcome.error).message : outcome.kind;
  throw new RequestFailed('refused', `it refused ${method}: ${quote(detail, 300)}`);
}

export function readDiscovery(outcome: Outcome): Handshake | undefined {
  if (outcome.kind !== 'complete') return undefined;
  const versions = readValue(outcome.result.get('supportedVersions'));
  return Array.isArray(versions) && versions.includes(MODERN_VERSION)
    ? toHandshake(MODERN_VERSION, outcome.result)
    : undefined;
}

function refuseFutureServer(outcome: Outcome): void {
  const error = outcome.kind === 'error' ? readValue(outcome.error) : undefined;
  if (!isRecord(error) || error.code !== ERROR.unsupportedVersion || !isRecord(error.data)) return;
  const { supported } = error.data;
  if (
    Array.isArray(supported) &&
    supported.length > 0 &&
    supported.every((version) => version > MODERN_VERSION)
  ) {
    throw new Error(`it speaks only MCP ${quote(supported.join(', '))}. Upgrade Gatehouse`);
  }
}

/** An MCP server's features are its capabilities and their flags, such as `tools` and `tools.listChanged`. */
function toHandshake(protocolVersion: string, result: ReadonlyMembers): Handshake {
  const capabilities = readValue(result.get('capabilities'));
  const features = Object.entries(isRecord(capabilities) ? capabilities : {}).flatMap(([name, flags]) => {
    if (!isRecord(flags)) return flags === true ? [name] : [];
    return [name, ...Object.keys(flags).flatMap((flag) => (flags[flag] ? [`${name}.${flag}`] : []))];
  });
  return { protocolVersion, features, instructions: readString(result.get('instructions')) };
}
