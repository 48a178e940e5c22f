import type { Limits } from '../../config/schema/limits.js';
import type { Clock } from '../../platform/clock.js';
import type { ClientPipe } from './client-pipe.js';
import type { Link } from './link.js';

/** The two ends of the bridge. */
export interface BridgeContext {
  readonly pipe: ClientPipe;
  readonly link: Link;
  readonly limits: Limits;
  readonly clock: Clock;
}
