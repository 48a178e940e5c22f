// This module reads the body of an incoming request, within a size limit and a byte budget.

import type { IncomingMessage } from 'node:http';
import { type ByteReservation, SMALL_BYTES } from '../platform/byte-budget.js';
import { CappedBody } from '../platform/capped-body.js';

/** The client hung up before it had sent the whole body. */
export class ClientGone extends Error {}

/** The body does not fit the byte budget at the moment. */
export class NoRoom extends Error {}

/**
 * Resolves to undefined as soon as the body is known to pass `maxBytes`. Rejects with ClientGone, or with NoRoom as
 * soon as a large body is known not to fit its reservation.
 */
export function readBody(
  request: IncomingMessage,
  maxBytes: number,
  reservation?: ByteReservation,
): Promise<string | undefined> {
  return collect(request, maxBytes, reservation, (bytes) => bytes.toString());
}

/** Does the same for a body that need not be text. */
export function readBytes(
  request: IncomingMessage,
  maxBytes: number,
  reservation: ByteReservation,
): Promise<Buffer | undefined> {
  return collect(request, maxBytes, reservation, (bytes) => bytes);
}

/** The request's listeners keep the promise's value alive, so text is decoded first, and its bytes can be freed. */
function collect<Body>(
  request: IncomingMessage,
  maxBytes: number,
  reservation: ByteReservation | undefined,
  decode: (bytes: Buffer) => Body,
): Promise<Body | undefined> {
  const fits = (bytes: number) => bytes <= SMALL_BYTES || !reservation || reservation.growTo(bytes);
  const declared = Number(request.headers['content-length'] ?? 0);
  if (declared > maxBytes) return Promise.resolve(undefined);
  if (request.destroyed) return Promise.reject(new ClientGone());
  if (!fits(declared)) return Promise.reject(new NoRoom());
  return new Promise((resolve, reject) => {
    let body: CappedBody | undefined = new CappedBody(maxBytes, declared);
    request.on('data', (chunk: Buffer) => {
      // The rest of a refused body is read and dropped, because many clients see no answer until they have sent it all.
      if (!body || (body.add(chunk) && fits(body.size))) return;
      if (body.isCut) resolve(undefined);
      else reject(new NoRoom());
      body = undefined;
    });
    request.on('end', () => {
      resolve(body && decode(body.bytes));
      body = undefined;
    });
    request.on('error', () => reject(new ClientGone()));
  });
}
