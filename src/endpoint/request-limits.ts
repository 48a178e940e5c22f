// These limits bound the connections and the memory that authenticated MCP requests take. Each grant has a share,
// so that no client can crowd out the others.

import type { IncomingMessage, ServerResponse } from 'node:http';
import { type Grant, quotaKeyOf } from '../access/grants/grant.js';
import type { Limits } from '../config/schema/limits.js';
import type { Connections } from '../http/connections.js';
import { readBody } from '../http/request-body.js';
import { type ClientMessage, parsePost } from '../mcp/parse-message.js';
import { ERROR } from '../mcp/protocol.js';
import { Refusal } from '../mcp/refusal.js';
import { ByteBudget, ByteReservation, SMALL_BYTES } from '../platform/byte-budget.js';
import { quote } from '../platform/text.js';
import type { RouteOptions } from './context.js';
import { refuseBusy, refuseOversized } from './refusals.js';
import type { Reply } from './reply.js';

/** What one request holds until it ends. Its body counts that long, because it stays in memory. */
export interface Reservation {
  readonly connections: ByteReservation;
  /** A body of up to `TINY_BYTES` is not counted. */
  readonly body: ByteReservation | undefined;
}

/** Unread answers may take as much as this many of the largest, and no less than `MIN_UNREAD_BYTES`. */
const UNREAD_ANSWERS = 4;
const MIN_UNREAD_BYTES = 16 * 1024 * 1024;
/** Small requests have a budget of their own, so that no large one can crowd them out. */
const SMALL_IN_FLIGHT_BYTES = 64 * 1024 * 1024;
const TINY_BYTES = 4096;
const MAX_MEMBERS = 1000;

export class RequestLimits {
  readonly unreadAnswers: ByteBudget;
  readonly #largeBodies: ByteBudget;
  readonly #smallBodies = new ByteBudget(SMALL_IN_FLIGHT_BYTES);
  readonly #limits: Limits;
  readonly #connections: Connections;
  readonly #hint: (message: string) => void;

  constructor({
    limits,
    connections,
    hint,
  }: Pick<RouteOptions, 'limits' | 'hint'> & { connections: Connections }) {
    this.unreadAnswers = new ByteBudget(
      Math.max(UNREAD_ANSWERS * limits.upstreamMessageBytes, MIN_UNREAD_BYTES),
    );
    this.#largeBodies = new ByteBudget(limits.requestBytesInFlight);
    this.#limits = limits;
    this.#connections = connections;
    this.#hint = hint;
  }

  /** Counts the request and its reply against the grant's share. Throws a Refusal if that is used up. */
  reserve(grant: Grant, response: ServerResponse, reply: Reply): Reservation {
    const quotaKey = quotaKeyOf(grant);
    reply.quotaKey = quotaKey;
    const connections = this.#connections.admit(response, quotaKey);
    if (!connections) {
      this.#hint(
        `refused a request of ${quote(grant.caller.name)}, because too many are open (limits.connections).`,
      );
      throw refuseBusy();
    }
    const declared = Number(response.req.headers['content-length']);
    if (declared <= TINY_BYTES) return { connections, body: undefined };
    // A body that is large, or of unknown length, is counted while it is read.
    if (!(declared <= SMALL_BYTES))
      return { connections, body: new ByteReservation(this.#largeBodies, quotaKey) };
    const body = new ByteReservation(this.#smallBodies, quotaKey);
    if (body.growTo(declared)) return { connections, body };
    connections.release();
    throw refuseBusy();
  }

  /** Each call of a batch may need a connection to its server. Throws a Refusal. */
  reserveBatch({ connections }: Reservation, size: number): void {
    if (!connections.growTo(size)) throw refuseBusy();
  }

  release({ body, connections }: Reservation): void {
    body?.release();
    connections.release();
  }

  async readBody(request: IncomingMessage, reservation: Reservation): Promise<string> {
    const body = await readBody(request, this.#limits.requestBytes, reservation.body);
    if (body === undefined) throw refuseOversized(this.#limits);
    return body.toString();
  }

  /** Returns one message or a batch. Throws a Refusal. */
  parse(body: string): ClientMessage | ClientMessage[] {
    const posted = parsePost(body, this.#limits.jsonDepth);
    if (body.length > SMALL_BYTES) [posted].flat().forEach(checkMemberCount);
    return posted;
  }
}

/** Each member takes ten times its size on the wire, so a few requests within their budget could fill the heap. */
function checkMemberCount(message: ClientMessage): void {
  const { size } = message.kind === 'response' ? message.envelope : message.params;
  if (size + (message.kind === 'request' ? message.meta.size : 0) <= MAX_MEMBERS) return;
  const fix = `"params" and "_meta" hold at most ${MAX_MEMBERS} members together. Put data in "arguments"`;
  const refusal = new Refusal(400, ERROR.invalidRequest, `Invalid request: ${fix}.`);
  if (message.kind === 'request') refusal.id = message.id;
  throw refusal;
}
