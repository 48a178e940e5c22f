import { deepStrictEqual as same } from 'node:assert';
import fc from 'fast-check';
import { createSSEReader } from '../../src/mcp/sse-reader.js';
import { chunkSizes, feedInChunks, fuzz, textOf } from './fuzz.js';

function read(text, sizes, maxBytes) {
  const events = [];
  const feed = createSSEReader({
    maxBytes,
    onEvent: (event) => events.push(event),
    onOversized: (skipped) => events.push({ skipped }),
  });
  feedInChunks(feed, Buffer.from(text), sizes);
  return events;
}

/** The HTML standard's rules for a whole stream at once. An event without data counts if it moves the position. */
function interpret(text) {
  const events = [];
  let fields = [];
  const valuesOf = (wanted) => fields.filter(([name]) => name === wanted).map(([, value]) => value);
  for (const line of text
    .replace(/^\ufeff/, '')
    .split(/\r\n|\r|\n/)
    .slice(0, -1)) {
    const [name, ...rest] = line.split(':');
    fields.push([name, rest.join(':').replace(/^ /, '')]);
    if (line !== '') continue;
    const data = valuesOf('data');
    const id = valuesOf('id').findLast((value) => !value.includes('\0'));
    const retry = valuesOf('retry').findLast((value) => /^\d+$/.test(value));
    const type = valuesOf('event').at(-1) || 'message';
    if (data.length > 0 || id !== undefined || retry !== undefined)
      events.push({ type, data: data.join('\n'), id, retry: retry && Number(retry) });
    fields = [];
  }
  return events;
}

const lineEnd = fc.constantFrom('\n', '\r\n', '\r');
const line = fc.tuple(
  fc.constantFrom('data', 'data', 'event', 'id', 'retry', '', 'Data', 'ids', ' id', '\ufeffdata'),
  fc.constantFrom(':', ': ', ':  ', ''),
  textOf([...'17a: é😀\0\u2028'], 3),
  textOf(['\n', '\r\n', '\r'], 2),
);

fuzz(
  'an event stream is read as the standard says, wherever the chunks end',
  1000,
  fc.property(fc.array(line), chunkSizes, (lines, sizes) => {
    const text = `${lines.flat().join('')}\n\n`;
    same(read(text, sizes, 10_000), interpret(text));
  }),
);

const answer = fc.record({ id: fc.nat(), text: textOf([...'aé😀', 'x'.repeat(30)]), spacing: fc.nat(1) });

fuzz(
  'an event past the limit is skipped whole and reported once with its id, and its neighbours arrive',
  500,
  fc.property(
    fc.array(answer),
    lineEnd,
    chunkSizes,
    fc.integer({ min: 30, max: 200 }),
    (answers, end, sizes, maxBytes) => {
      const texts = answers.map(({ id, text, spacing }) =>
        JSON.stringify({ id, result: { id: 1, text } }, null, spacing),
      );
      const stream = texts
        .map((text) => `data: ${text.replaceAll('\n', `${end}data: `)}${end}${end}`)
        .join('');
      same(
        read(stream, sizes, maxBytes).map(({ data, skipped }) => data ?? skipped),
        texts.map((text, index) =>
          Buffer.byteLength(text) > maxBytes ? { id: answers[index].id, hasMethod: false } : text,
        ),
      );
    },
  ),
);

fuzz(
  'an event of thousands of lines arrives whole',
  10,
  fc.property(fc.noBias(fc.nat(3)), fc.integer({ min: -1, max: 1 }), (blocks, more) => {
    const lines = Array.from({ length: Math.max(blocks * 1024 + more, 1) }, (_, index) => index);
    const [{ data }] = read(`${lines.map((value) => `data:${value}\n`).join('')}\n`, [4096], 100_000);
    same(data, lines.join('\n'));
  }),
);
