// The reader for a child's stdout and stderr, which pauses a flood.
import type { Readable } from 'node:stream';
import { createLineReader, type LineReaderOptions } from '../../mcp/line-reader.js';
import type { Clock, Timer } from '../../platform/clock.js';
import { ExpectedOutput, TimeShare } from '../mcp/flood-control.js';

interface ChildOutput {
  expectReply(): void;
  /** The child has ended, and what is left in its pipe is wanted at once. */
  release(): void;
  /** Takes what is left of a line as whole. */
  endLine(): void;
}

const SLICE_BYTES = 4096;

/**
 * Reads a child's lines. Output that nobody asked for is charged the time that it takes, and past its share
 * the stream is paused, so that a flood of any kind blocks its writer and not our event loop.
 */
export function readChildOutput(stream: Readable, clock: Clock, options: LineReaderOptions): ChildOutput {
  const expected = new ExpectedOutput(options.maxBytes);
  const share = new TimeShare();
  let pause: Timer | undefined;
  let isReleased = false;

  const feed = createLineReader({
    ...options,
    onLine(line) {
      expected.countMessage();
      options.onLine(line);
    },
  });

  /** Returns how long to pause for. */
  function read(slice: Buffer): number {
    const startedAt = performance.now();
    expected.countBytes(slice.length);
    feed(slice);
    return expected.takeExcess() && !isReleased ? share.charge(startedAt) : 0;
  }

  stream.on('data', (chunk: Buffer) => {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(0x0a, start + SLICE_BYTES) + 1 || chunk.length;
      const pauseMs = read(end - start === chunk.length ? chunk : chunk.subarray(start, end));
      start = end;
      if (pauseMs === 0) continue;
      stream.pause();
      if (end < chunk.length) stream.unshift(chunk.subarray(end));
      pause = clock.after(pauseMs, () => stream.resume());
      return;
    }
  });

  return {
    expectReply: () => expected.expectReply(),
    endLine: () => feed(Buffer.from('\n')),
    release() {
      isReleased = true;
      pause?.stop();
      stream.resume();
    },
  };
}
