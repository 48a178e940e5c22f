import { deepStrictEqual as same } from 'node:assert';
import fc from 'fast-check';
import { createLineReader } from '../../src/mcp/line-reader.js';
import { chunkSizes, feedInChunks, fuzz, textOf } from './fuzz.js';

const lineBytes = fc.oneof(
  textOf([...'a \r{"é€😀\ufeff\0', 'ten bytes.']).map((text) => Buffer.from(text)),
  fc.uint8Array({ maxLength: 12 }).map((bytes) => Buffer.from(bytes.filter((byte) => byte !== 0x0a))),
);

fuzz(
  'lines come out whole wherever the chunks end, and only those past the limit are skipped',
  1000,
  fc.property(fc.array(lineBytes), lineBytes, chunkSizes, fc.nat(30), (lines, unended, sizes, maxBytes) => {
    const read = [];
    const feed = createLineReader({
      maxBytes,
      onLine: (text) => read.push(text),
      onOversized: () => read.push(null),
    });
    feedInChunks(
      feed,
      Buffer.concat([...lines.flatMap((line) => [line, Buffer.from('\n')]), unended]),
      sizes,
    );
    same(
      read,
      lines.map((line) => (line.length > maxBytes ? null : line.toString())),
    );
  }),
);
