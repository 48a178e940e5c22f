// This module reads the body of an incoming request, within a size limit and a byte budget.

import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { type ByteReservation, SMALL_BYTES } from '../platform/byte-budget.js';
import { CappedBody } from '../platform/capped-body.js';

/** The client hung up before it had sent the whole body. */
export class ClientGone extends Error {}

/** The body does not fit the byte budget at the moment. */
export class NoRoom extends Error {}

/**
 * Resolves to undefined as soon as the body is known to pass `maxBytes`. Rejects with ClientGone, or with NoRoom as
 * soon as a large body is known not to fit its reservation. Most bodies have arrived by now, and need no listener.
 */
export async function readBody(
  request: IncomingMessage,
  maxBytes: number,
  reservation?: ByteReservation,
): Promise<Buffer | undefined> {
  const declared = Number(request.headers['content-length'] ?? 0);
  if (declared > maxBytes) return undefined;
  if (!fits(declared, reservation)) throw new NoRoom();
  const body = new CappedBody(maxBytes, declared);
  while (!request.destroyed) {
    const chunk: Buffer | null = request.read();
    if (chunk && !(body.add(chunk) && fits(body.size, reservation))) {
      // The rest of a refused body is read and dropped, because many clients see no answer until they have sent it all.
      request.resume();
      if (body.isCut) return undefined;
      throw new NoRoom();
    }
    if (request.complete && request.readableLength === 0) return body.bytes;
    // The wait fails if the client hangs up, which also ends the loop.
    if (!chunk) await once(request, 'readable').catch(() => {});
  }
  throw new ClientGone();
}

function fits(bytes: number, reservation: ByteReservation | undefined): boolean {
  return bytes <= SMALL_BYTES || !reservation || reservation.growTo(bytes);
}
