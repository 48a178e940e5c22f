import { deepStrictEqual as same } from 'node:assert';
import fc from 'fast-check';
import { test } from 'vitest';
import { EnvelopeSniffer } from '../../src/mcp/envelope-sniffer.js';
import { createLineReader } from '../../src/mcp/line-reader.js';
import { chunkSizes, feedInChunks, fuzz, textOf } from './fuzz.js';
import { objectText } from './json-texts.js';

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

/** Enough members to overrun any outline of the top level. */
const PADDING = '"pad":"12345678",'.repeat(100);

fuzz(
  "a skipped message's id and method are those that JSON.parse finds at its top level",
  1500,
  fc.property(objectText, fc.constantFrom('', '"id":41,', PADDING), chunkSizes, (object, first, sizes) => {
    const text = object.replace(/\{(?=\s*")/, (brace, at) =>
      at === object.indexOf('{') ? brace + first : brace,
    );
    const message = JSON.parse(text);
    const hasMethod = 'method' in message;
    const id = !hasMethod && message.id === '12' ? 12 : message.id;
    const sniffer = new EnvelopeSniffer();
    feedInChunks((chunk) => sniffer.feed(chunk), Buffer.from(text), sizes);
    same(sniffer.envelope(), {
      id: Number.isSafeInteger(id) && id >= 0 ? Math.abs(id) : undefined,
      hasMethod,
    });
  }),
);

test('a line that trickles in byte by byte comes out whole', () => {
  const line = 'é0123456789'.repeat(500);
  const read = [];
  const feed = createLineReader({ maxBytes: 10_000, onLine: (text) => read.push(text), onOversized() {} });
  for (const byte of Buffer.from(`${line}\n${line}\n`)) feed(Buffer.of(byte));
  same(read, [line, line]);
});
