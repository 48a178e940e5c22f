// This module reads the body of an incoming request, within a size limit and a byte budget.
import type { IncomingMessage } from 'node:http';
import { type ByteReservation, SMALL_BYTES } from '../platform/byte-budget.js';

const EMPTY = Buffer.alloc(0);

/**
 * The body as text, or undefined as soon as it is known to pass `maxBytes`. Rejects with ClientGone if the
 * client hangs up, and with NoRoom as soon as a large body is known not to fit its claim.
 */
export function readBody(
  request: IncomingMessage,
  maxBytes: number,
  claim?: ByteReservation,
): Promise<string | undefined> {
  return collect(request, maxBytes, claim, (held, size) => held.toString('utf8', 0, size));
}

/** The same, as bytes. */
export function readBytes(
  request: IncomingMessage,
  maxBytes: number,
  claim: ByteReservation,
): Promise<Buffer | undefined> {
  return collect(request, maxBytes, claim, (held, size) => held.subarray(0, size));
}

function collect<Body>(
  request: IncomingMessage,
  maxBytes: number,
  claim: ByteReservation | undefined,
  finish: (held: Buffer, size: number) => Body,
): Promise<Body | undefined> {
  const declared = Number(request.headers['content-length'] ?? 0);
  if (declared > maxBytes) return Promise.resolve(undefined);
  if (request.destroyed) return Promise.reject(new ClientGone());
  if (!fits(declared, claim)) return Promise.reject(new NoRoom());
  return new Promise((resolve, reject) => {
    // One buffer and not a list of chunks, each of which would cost a hundred bytes however few it holds.
    let held: Buffer | undefined = EMPTY;
    let size = 0;
    request.on('data', (chunk: Buffer) => {
      // The rest of a refused body is read and dropped, because many clients see no answer until they have sent it all.
      if (!held) return;
      const end = size + chunk.length;
      if (end > maxBytes || !fits(end, claim)) {
        held = undefined;
        if (end > maxBytes) resolve(undefined);
        else reject(new NoRoom());
      } else if (size === 0) {
        held = chunk;
      } else {
        if (end > held.length) held = Buffer.concat([held], declared || Math.min(end * 2, maxBytes));
        chunk.copy(held, size);
      }
      size = end;
    });
    request.on('end', () => {
      resolve(held && finish(held, size));
      held = undefined;
    });
    request.on('error', () => reject(new ClientGone()));
  });
}

function fits(bytes: number, claim: ByteReservation | undefined): boolean {
  return bytes <= SMALL_BYTES || !claim || claim.growTo(bytes);
}

export class ClientGone extends Error {}

export class NoRoom extends Error {}
