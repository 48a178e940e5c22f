import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EnvelopeSniffer } from '../../src/mcp/envelope-sniffer.js';
import { splitObject } from '../../src/mcp/scan-json.js';

const SEEDED = { seed: 8414, numRuns: 2000 };
const values = fc.jsonValue({ stringUnit: 'binary' });

test('a string of millions of escapes is scanned without exhausting the stack', () => {
  const value = JSON.stringify('a\n'.repeat(5_000_000));
  expect(splitObject(`{"v":${value}}`).get('v') === value).toBe(true);
});

test("a skipped message's id is its own, never one from inside its result", () => {
  fc.assert(
    fc.property(values, fc.nat(), fc.boolean(), (value, id, idFirst) => {
      const result = { id: 1, method: 'x', text: '","id":2,', value };
      const sniffer = new EnvelopeSniffer();
      sniffer.feed(Buffer.from(JSON.stringify(idFirst ? { id, result } : { result, id }, null, 1)));
      expect(sniffer.envelope()).toStrictEqual({ id, hasMethod: false });
    }),
    { ...SEEDED, numRuns: 500 },
  );
});
