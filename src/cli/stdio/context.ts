// This module declares what the parts of the bridge share.
import type { Limits } from '../../config/schema/limits.js';
import type { Clock } from '../../platform/clock.js';
import type { ClientPipe } from './client-pipe.js';
import type { GatewayLink } from './gateway-link.js';

/** The two ends of the bridge. */
export interface BridgeContext {
  readonly pipe: ClientPipe;
  readonly link: GatewayLink;
  readonly limits: Limits;
  readonly clock: Clock;
}
