import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { CappedBody, readCapped } from '../../src/platform/capped-body.js';

const streamOf = (...parts) => Readable.from(parts.map((part) => Buffer.from(part)));

test('a body of exactly the limit is whole', async () => {
  const { bytes, isCut } = await readCapped(streamOf('ab', 'c', 'def'), 6);
  expect([String(bytes), isCut]).toEqual(['abcdef', false]);
});

test.each([[['abcdefg']], [['ab', 'cdefg']], [['abc', 'def', 'g']]])(
  'reading stops for good at the limit: %j',
  async (parts) => {
    const stream = streamOf(...parts, 'never read');
    const { bytes, isCut } = await readCapped(stream, 6);
    expect([String(bytes), isCut, stream.destroyed]).toEqual(['abcdef', true, true]);
  },
);

test.each([0, 3, 5, 1000, Number.NaN])('an expected size of %d does not change what is read', (expected) => {
  const body = new CappedBody(100, expected);
  for (const part of ['', 'a', 'bc', 'de']) body.add(Buffer.from(part));
  expect(String(body.bytes)).toBe('abcde');
});
