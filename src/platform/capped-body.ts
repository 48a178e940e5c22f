// Every HTTP body that the gateway holds in memory is collected here, up to a limit.

const EMPTY = Buffer.alloc(0);

/** The first `maxBytes` of a body that arrives in chunks. */
export class CappedBody {
  /** Whether more than `maxBytes` arrived. */
  isCut = false;
  readonly #maxBytes: number;
  readonly #expectedBytes: number;
  /** A list of chunks would cost a hundred bytes for each, however few it holds, so they share one buffer. */
  #buffer: Buffer = EMPTY;
  #size = 0;

  /** Knowing the `expectedBytes`, as from Content-Length, saves copying a large body several times. */
  constructor(maxBytes: number, expectedBytes = 0) {
    this.#maxBytes = maxBytes;
    this.#expectedBytes = expectedBytes;
  }

  get size(): number {
    return this.#size;
  }

  get bytes(): Buffer {
    return this.#size === this.#buffer.length ? this.#buffer : this.#buffer.subarray(0, this.#size);
  }

  /** Keeps as much of the chunk as fits, and returns whether that was all of it. */
  add(chunk: Buffer): boolean {
    const end = Math.min(this.#size + chunk.length, this.#maxBytes);
    this.isCut ||= end < this.#size + chunk.length;
    if (this.#size === 0) this.#buffer = chunk;
    else {
      if (end > this.#buffer.length) this.#grow(end <= this.#expectedBytes ? this.#expectedBytes : end * 2);
      chunk.copy(this.#buffer, this.#size, 0, end - this.#size);
    }
    this.#size = end;
    return !this.isCut;
  }

  #grow(capacity: number): void {
    const larger = Buffer.allocUnsafe(Math.min(capacity, this.#maxBytes));
    this.#buffer.copy(larger, 0, 0, this.#size);
    this.#buffer = larger;
  }
}

/** Reads a stream to its end, or destroys it as soon as it passes `maxBytes`. */
export async function readCapped(stream: AsyncIterable<Buffer>, maxBytes: number): Promise<CappedBody> {
  const body = new CappedBody(maxBytes);
  for await (const chunk of stream) if (!body.add(chunk)) break;
  return body;
}
