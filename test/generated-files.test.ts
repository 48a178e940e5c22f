import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { generateFiles } from '../scripts/generate/files.js';
import { ROOT } from '../scripts/run-npm.js';

test.each(Object.entries(generateFiles(ROOT)))('%s is what "npm run generate" writes', (name, content) => {
  expect(readFileSync(join(ROOT, name), 'utf8').replaceAll('\r\n', '\n')).toBe(content);
});
