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
  /** Whether to ask for the modern era first. */
  readonly probe: 'never' | ProbeOptions;
}

interface ProbeOptions {
  readonly clock: Clock;
  /** After this long without an answer, `initialize` is tried too. */
  readonly ms: number;
  /**
   * How much longer the probe may take once `initialize` is refused. It is absent for a server on one stream, which
   * answers in order and keeps to the last handshake that it accepted.
   */
  readonly lateMs?: number;
}

/** The last try asks for this version, which nearly every legacy server knows. */
const WIDESPREAD_VERSION = '2025-06-18';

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
  if (probe === 'never') return adoptLegacy(peer, await initialize(peer, offer, () => false));
  const { clock, ms, lateMs } = probe;
  let id = 0;
  let discovered: Handshake | undefined;
  const probing = new Promise<Outcome>((resolve) => {
    id = peer.start({ method: 'server/discover', meta: buildOwnMeta(offer) }, (outcome) => {
      discovered = readDiscovery(outcome);
      resolve(outcome);
    });
  });
  const early = await within(clock, ms, probing);
  if (discovered) return adoptModern(peer, discovered);
  if (early?.kind === 'lost' && early.unsent) throw new RequestFailed(early.code, early.reason);
  if (early) refuseFutureServer(early);

  // Legacy servers answer a method that they do not know in every way, so only a result settles the era.
  const initialized = await initialize(peer, offer, () => discovered !== undefined);
  if (lateMs && isRefusal(initialized)) await within(clock, lateMs, probing);
  peer.abandon(id);
  // A modern server that was slow to start answers the probe late.
  if (discovered && (lateMs || initialized.kind !== 'complete')) return adoptModern(peer, discovered);
  const probed = await probing;
  // A modern server refuses `initialize`, and then the probe's failure is the one to mend.
  if (isRefusal(initialized) && probed.kind === 'lost' && probed.code !== 'bad_reply')
    throw new RequestFailed(
      probed.code,
      `${probed.reason}. Then ${explainFailure(initialized, 'initialize').message}`,
    );
  return adoptLegacy(peer, initialized);
}

/** Some servers refuse a field or a version that they do not know, so each further try asks for less. */
async function initialize(peer: Peer, offer: object, isModern: () => boolean): Promise<Outcome> {
  const ask = (protocolVersion: string, capabilities: object): Promise<Outcome> =>
    peer.request({
      method: 'initialize',
      params: toMembers({ protocolVersion, capabilities, clientInfo: IMPLEMENTATION }),
    });
  // A handler's exception becomes HTTP 500. Any other 5xx is an outage, which must cost no capability.
  const mayHelp = (outcome: Outcome): boolean =>
    outcome.kind === 'lost' && outcome.status ? [400, 422, 500].includes(outcome.status) : isRefusal(outcome);
  const plain = { elicitation: {}, sampling: {}, roots: 'roots' in offer && offer.roots ? {} : undefined };

  let outcome = await ask(LATEST_LEGACY_VERSION, offer);
  if (mayHelp(outcome) && !isModern()) outcome = await ask(LATEST_LEGACY_VERSION, plain);
  if (mayHelp(outcome) && !isModern()) outcome = await ask(WIDESPREAD_VERSION, {});
  return outcome;
}

function isRefusal(outcome: Outcome): boolean {
  return outcome.kind === 'error' || (outcome.kind === 'lost' && outcome.code === 'bad_reply');
}

function adoptModern(peer: Peer, handshake: Handshake): Handshake {
  peer.version = MODERN_VERSION;
  return handshake;
}

function adoptLegacy(peer: Peer, initialized: Outcome): Handshake {
  const result = requireResult(initialized, 'initialize');
  const version = readString(result.get('protocolVersion')) ?? '';
  peer.version =
    /^\d{4}-\d\d-\d\d$/.test(version) && version < MODERN_VERSION ? version : LATEST_LEGACY_VERSION;
  peer.notify('notifications/initialized');
  return toHandshake(peer.version, result);
}

export function requireResult(outcome: Outcome, method: string): ReadonlyMembers {
  if (outcome.kind === 'complete') return outcome.result;
  throw explainFailure(outcome, method);
}

function explainFailure(outcome: Outcome, method: string): RequestFailed {
  if (outcome.kind === 'lost') return new RequestFailed(outcome.code, outcome.reason);
  if (outcome.kind === 'cancelled') return new RequestFailed('unavailable', `it did not answer ${method}`);
  const detail = outcome.kind === 'error' ? JSON.parse(outcome.error).message : outcome.kind;
  return new RequestFailed('refused', `it refused ${method}: ${quote(detail, 300)}`);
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
