import { expect, test } from 'vitest';
import { splitObject } from '../../src/mcp/scan-json.js';

test('a string of millions of escapes is scanned without exhausting the stack', () => {
  const value = JSON.stringify('a\n'.repeat(5_000_000));
  expect(splitObject(`{"v":${value}}`).get('v') === value).toBe(true);
});
