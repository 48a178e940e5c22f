import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './harness/gateway.js';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

const PAGES = readdirSync(join(ROOT, 'docs'), { recursive: true })
  .filter((name) => name.endsWith('.md'))
  .map((name) => join('docs', name));

function listLinks(page) {
  return [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(([link, file, anchor]) => ({
    link,
    target: file ? join(dirname(page), file) : page,
    anchor,
  }));
}

function listAnchors(page) {
  return read(page)
    .match(/^#+ .*/gm)
    .map((heading) =>
      heading
        .replace(/^#+ |[^\w -]/g, '')
        .toLowerCase()
        .replaceAll(' ', '-'),
    );
}

test('every promise in the reference names a test that exists', () => {
  const rows = read('docs/reference/promises.md').match(/^\| (?!Promise).*/gm);
  expect(rows.length).toBeGreaterThan(20);
  for (const row of rows) {
    const [, file, title] = /`(\S+\.test\.ts)`: (.*?) +\|$/.exec(row);
    expect(read(`test/${file}`).includes(title), row).toBe(true);
  }
});

test('every link between the pages leads to a page and a heading', () => {
  for (const page of ['README.md', 'CHANGELOG.md', ...PAGES]) {
    for (const { link, target, anchor } of listLinks(page)) {
      expect(existsSync(join(ROOT, target)), `${page} ${link}`).toBe(true);
      if (anchor) expect(listAnchors(target), `${page} ${link}`).toContain(anchor);
    }
  }
});

test("the manual's index links to every page", () => {
  const linked = new Set(listLinks('docs/README.md').map(({ target }) => target));
  expect(PAGES.filter((page) => page !== 'docs/README.md' && !linked.has(page))).toEqual([]);
});
