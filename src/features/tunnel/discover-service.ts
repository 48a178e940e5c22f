import { Cancellation } from '../../mcp/cancellation.js';
import { FAMILIES, type Family, MODERN_VERSION } from '../../mcp/protocol.js';
import type { Clock } from '../../platform/clock.js';
import type { Peer } from '../../upstreams/mcp/peer.js';
import { buildOwnMeta, readDiscovery, SHARED_OFFER } from '../../upstreams/mcp/shake-hands.js';
import type { Handshake } from '../../upstreams/upstream.js';

const DISCOVER_MS = 10_000;

/**
 * What a service can do, and which lists to read. Many cannot say: those are asked for their tools alone, and
 * keep whatever else they offered before.
 */
export async function discoverService(
  peer: Peer,
  earlier: Handshake | undefined,
  clock: Clock,
): Promise<{ handshake: Handshake; families: readonly Family[] }> {
  const late = new Cancellation();
  const deadline = clock.after(DISCOVER_MS, () => late.cancel('timed out'));
  const outcome = await peer.request({ method: 'server/discover', meta: buildOwnMeta(SHARED_OFFER) }, late);
  deadline.stop();
  peer.version = MODERN_VERSION;
  const handshake = readDiscovery(outcome);
  if (handshake) return { handshake, families: FAMILIES };
  const features = [...new Set([...(earlier?.features ?? []), 'tools'])];
  return { handshake: { ...earlier, protocolVersion: MODERN_VERSION, features }, families: ['tools'] };
}
