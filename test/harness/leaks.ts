import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { fetchAs } from './owner.js';
import { findDatabaseUrl } from './postgres.js';

export function readDataFolder({ dataDir }) {
  const url = findDatabaseUrl(dataDir);
  const files = readdirSync(dataDir).map((name) => readFileSync(join(dataDir, name), 'latin1'));
  return (
    files.join() + (url ? execFileSync('pg_dump', [url], { encoding: 'latin1', maxBuffer: 2 ** 28 }) : '')
  );
}

/** Every page that links lead to from the dashboard, by its path. */
export async function crawlDashboard(page: Page, gateway) {
  const pages = new Map([['/dashboard', '']]);
  for (const path of pages.keys()) {
    const html = await fetchAs(page, gateway.origin + path);
    pages.set(path, html);
    // A filtered Activity page links to narrower ones, whose combinations are too many and show nothing new.
    if (path.startsWith('/dashboard/activity?')) continue;
    for (const [, link] of html.matchAll(/<a [^>]*href="(\/(?:dashboard|asks)[^"#]*)/g)) {
      const linked = link.replaceAll('&amp;', '&');
      if (!pages.has(linked)) pages.set(linked, '');
    }
  }
  return pages;
}
