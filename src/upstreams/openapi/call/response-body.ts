// The reader of a response's body, which bounds its size before and after decompression.

import type { Transform } from 'node:stream';
import { constants, createBrotliDecompress, createInflateRaw, createUnzip } from 'node:zlib';
import { CappedBody, readCapped } from '../../../platform/capped-body.js';
import { quote } from '../../../platform/text.js';
import type { HTTPResponse } from '../../http-client.js';
import { type TransportFailure, transportFailure } from '../../upstream.js';

export interface ReadBody {
  readonly bytes: Buffer;
  /** There was more, which was not downloaded. */
  readonly isCut: boolean;
}

/** At most `maxBytes` of the body, counted both as it arrives and as it is decompressed. */
export async function readBody(
  response: HTTPResponse,
  maxBytes: number,
): Promise<ReadBody | TransportFailure> {
  const body = new CappedBody(maxBytes);
  const error = await response.read((chunk) => {
    if (!body.add(chunk)) response.destroy();
  });
  const { bytes, isCut } = body;
  const answered = `the API answered HTTP ${response.statusCode}, but`;
  if (error && !isCut)
    return transportFailure('unavailable', `${answered} the connection broke before the end of the body`);
  const coding = String(response.headers['content-encoding'] ?? '').toLowerCase();
  if (bytes.length === 0 || !/gzip|deflate|br|zstd|compress/.test(coding)) return { bytes, isCut };
  try {
    const plain = await readCapped(createDecoder(coding, bytes, isCut).end(bytes), maxBytes);
    return { bytes: plain.bytes, isCut: isCut || plain.isCut };
  } catch {
    return transportFailure(
      'bad_reply',
      `${answered} its body could not be decompressed as ${quote(coding)}`,
    );
  }
}

function createDecoder(coding: string, bytes: Buffer, isCut: boolean): Transform {
  if (coding === 'br')
    return createBrotliDecompress(isCut ? { finishFlush: constants.BROTLI_OPERATION_FLUSH } : {});
  const options = isCut ? { finishFlush: constants.Z_SYNC_FLUSH } : {};
  // Some servers leave out the zlib header that `deflate` calls for.
  const isRaw = coding === 'deflate' && ((bytes[0] ?? 0) & 0x0f) !== 8;
  return isRaw ? createInflateRaw(options) : createUnzip(options);
}
