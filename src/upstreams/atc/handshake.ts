// The protocol versions and features of the atc daemon.
import type { Handshake } from '../upstream.js';

export const PROTOCOL_VERSION = 4;

/** The names in a daemon's hello that change what we do. The others are dropped. */
const ANNOUNCED_FEATURES = [
  'agents.list',
  'events.more',
  'events.session',
  'message.idempotency',
  'message.turn',
  'message.wait',
  'request.principal',
  'session.submit',
  'spawn.idempotency',
  'spawn.options',
  'spawn.target',
] as const;

/**
 * Two features are ours, and a daemon cannot announce them. `protocol.4` stands for the methods that older
 * protocols lack and that no feature names. `reach.owner` says that every request runs as the daemon's owner.
 */
export type Feature = (typeof ANNOUNCED_FEATURES)[number] | 'protocol.4' | 'reach.owner';

/** The handshake of a daemon that accepted a hello at `version`, from the `features` in its answer. */
export function buildHandshake(version: number, announced: unknown): Handshake {
  const features: Feature[] = ANNOUNCED_FEATURES.filter(
    (feature) => Array.isArray(announced) && announced.includes(feature),
  );
  if (version >= 4) features.push('protocol.4');
  if (!features.includes('request.principal')) features.push('reach.owner');
  return { protocolVersion: String(version), features };
}

export function hasFeature(handshake: Handshake, feature: Feature): boolean {
  return handshake.features.includes(feature);
}
