import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const read = (...path: string[]) => readFileSync(join(ROOT, ...path), 'utf8');

test('no page reaches the database itself', () => {
  const pages = readdirSync(join(ROOT, 'src'), { recursive: true, encoding: 'utf8' }).filter((path) =>
    /^(web|features.\w+.pages)\b.*\.tsx?$/.test(path),
  );

  expect(pages.length).toBeGreaterThan(50);
  expect(pages.filter((path) => /\.db\b|\.transact\(/.test(read('src', path)))).toStrictEqual([]);
});

test('no style capitalises a text, which may be a path or a name', () => {
  const styles = readdirSync(join(ROOT, 'src'), { recursive: true, encoding: 'utf8' }).filter((path) =>
    path.endsWith('.css'),
  );

  expect(styles.length).toBeGreaterThan(5);
  expect(styles.filter((path) => /::first-letter|capitalize/.test(read('src', path)))).toStrictEqual([]);
});

test('the build has the licence of a library that only a browser script uses', () => {
  expect(read('dist', 'THIRD-PARTY-NOTICES.txt')).toContain('@simplewebauthn/browser');
});
