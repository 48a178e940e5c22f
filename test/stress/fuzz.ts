import { randomInt } from 'node:crypto';
import fc from 'fast-check';
import { test } from 'vitest';
import { isFull, sized } from './size.js';

/** FUZZ_SEED replays a run, and FUZZ_TIMES says how many times as long as the quick one it is. */
const seed = Number(process.env.FUZZ_SEED ?? sized(8414, randomInt(2 ** 31)));
const times = Number(process.env.FUZZ_TIMES ?? sized(1, 50));

export function fuzz(title, quickRuns, property) {
  test(title, () => {
    const numRuns = quickRuns * times;
    if (isFull) console.log(`${numRuns} inputs; replay with FUZZ_SEED=${seed} FUZZ_TIMES=${times}`);
    fc.assert(property, { seed, numRuns });
  });
}

export const textOf = (pieces, maxLength = 8) =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((picked) => picked.join(''));

export const chunkSizes = fc.array(
  fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 300 })),
  {
    minLength: 1,
    maxLength: 5,
  },
);

export function feedInChunks(feed, bytes, sizes) {
  for (let at = 0, turn = 0; at < bytes.length; turn++) {
    const end = at + sizes[turn % sizes.length];
    feed(Buffer.from(bytes.subarray(at, end)));
    at = end;
  }
}
