import type { Answer } from '../mcp/request.js';
import type { Call, Connection, Lost } from './upstream.js';

/** What replicas need to know of a connection. One that says none of it can be made anew by any of them. */
export interface PlacedConnection extends Connection {
  /** Its server is a process of this replica's, so a later round of a call has to come back here. */
  readonly isChild?: boolean;
  /** Tells it from its server's other connections, on whichever replica. */
  readonly id?: string | undefined;
  /** The replica that holds it, if that is another one. */
  readonly replica?: string;
  /** `secrets` are the arguments that such a replica has to keep out of its log. */
  call(call: Call, secrets?: readonly string[]): Promise<Answer | Lost>;
}
