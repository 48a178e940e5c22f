// The interface between the supervisor and a transport, such as stdio or HTTP.
import type { Cancellation } from '../../mcp/cancellation.js';
import type { Handshake } from '../upstream.js';
import type { Peer } from './peer.js';
import type { ServerLog } from './server-log.js';

export interface Dialer {
  /** Whether each connection is a process of ours. It is then redialled only by the backoff, never by a call. */
  readonly isChild: boolean;
  /** Connects and completes the handshake. Throws an error whose message tells the operator the cause and the fix. */
  dial(attempt: Attempt): Promise<{ channel: Channel; handshake: Handshake }>;
  /** Completes a cause for the operator, with whatever else is known and without secrets. */
  explain(cause: string): string;
  readonly log: ServerLog;
  /** Lets go of what its channels shared, after the last has stopped. */
  close?(): Promise<void>;
}

export interface Attempt {
  /** The client capabilities to declare. */
  readonly offer: object;
  /** This is cancelled when the attempt is given up. */
  readonly cancellation: Cancellation;
  /** Takes each channel as soon as it exists, so that it is stopped whatever becomes of the attempt. */
  track(channel: Channel): void;
}

export interface Channel {
  readonly peer: Peer;
  /** Resolves, with how it ended, once the channel takes no more requests. */
  readonly ended: Promise<string>;
  /** Lets go of everything, once requests that can still be answered have been. */
  retire(): Promise<void>;
  /** Lets go of everything now. */
  stop(): Promise<void>;
}
