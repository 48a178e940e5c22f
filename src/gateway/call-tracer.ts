// The points at which a call can be traced. Only a gateway that exports traces has a tracer.
import type { IncomingHttpHeaders } from 'node:http';
import type { Grant } from '../access/grants/grant.js';
import type { ClientRequest } from '../mcp/parse-message.js';
import type { Answer, ClientProfile, MCPRequest } from '../mcp/request.js';
import type { Call, Handshake, TransportFailure } from '../upstreams/upstream.js';
import type { CatalogEntry } from './catalog/entries.js';

export interface CallTracer {
  /** Surrounds a client's request. `serve` puts the span in the `MCPRequest` that it makes. */
  traceRequest(received: ReceivedRequest, serve: (span: object) => Promise<Answer>): Promise<Answer>;
  /** Surrounds the sending of a call to its upstream, and adds the trace context to it. */
  traceSend(
    outgoing: OutgoingCall,
    send: (traced: Call) => Promise<Answer | TransportFailure>,
  ): Promise<Answer | TransportFailure>;
  /** Takes what a request turned out to name, and the outcome that the audit trail records. */
  noteOutcome(span: MCPRequest['span'], entry: CatalogEntry | undefined, outcome: string): void;
}

export interface ReceivedRequest {
  readonly message: ClientRequest;
  readonly headers: IncomingHttpHeaders;
  readonly client: ClientProfile;
  readonly grant: Grant;
  readonly sessionID: string | undefined;
}

export interface OutgoingCall {
  readonly call: Call;
  readonly entry: CatalogEntry;
  readonly handshake: Handshake;
  /** A person has approved the call, with the `_meta` that it has. */
  readonly isApproved: boolean;
}
