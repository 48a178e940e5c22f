import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, BrowserContextOptions } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import which from 'which';
import { printedCodes } from './oauth.js';

export const NO_CHROMIUM = 'Chromium was not found. Install it, or set CHROMIUM to its path.';

/** The same engine in each. The first has no browser around it, and takes half the CPU. */
const PROGRAMS = ['chromium-headless-shell', 'chromium', 'chromium-browser'];

const FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1',
];

/** A headless Chromium that can reach only loopback. Undefined if none is installed, which is an error in CI. */
export async function launchChromium() {
  const { CHROMIUM, CI, PATH } = process.env;
  const executablePath =
    CHROMIUM || PROGRAMS.map((name) => which.sync(name, { nothrow: true })).find(Boolean);
  if (!executablePath && CI) throw new Error(NO_CHROMIUM);
  if (!executablePath) return undefined;

  const { chromium } = await import('playwright-core');
  const home = mkdtempSync(join(tmpdir(), 'gatehouse-browser-'));
  const browser = await chromium.launch({ executablePath, args: FLAGS, env: { PATH, HOME: home } });
  return {
    browser,
    async close() {
      await browser.close();
      rmSync(home, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

/** A page in a fresh profile. `faults` collects its script errors and what its security policy blocked. */
export async function openPage(browser: Browser, options: BrowserContextOptions = {}) {
  const context = await browser.newContext(options);
  onTestFinished(() => context.close());
  context.setDefaultTimeout(15_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => {
    if (/Content.Security.Policy/i.test(message.text())) faults.push(message.text());
  });
  return { page, faults };
}

/** Opens an authorization URL, and returns the code that the gateway prints for it. */
export async function openCodePage(page, gateway, url) {
  const before = printedCodes(gateway).length;
  await page.goto(new URL(url, gateway.origin).href);
  await expect.poll(() => printedCodes(gateway).length).toBeGreaterThan(before);
  return printedCodes(gateway)[before];
}

export async function typeCode(page, code) {
  await page.getByLabel('Approval code').fill(code);
  await page.getByRole('button', { name: 'Continue' }).click();
  await page.waitForLoadState();
}

export async function openConsentPage(page, gateway, url) {
  await typeCode(page, await openCodePage(page, gateway, url));
  await page.waitForURL(/\/consent\?/);
}

/** A loopback server that records its requests, to stand in for an app's callback. */
export async function startWebServer(answer: RequestListener = (_request, response) => response.end('ok')) {
  const requests = [];
  const server = createServer((request, response) => {
    if (request.url !== '/favicon.ico') requests.push({ url: request.url, headers: request.headers });
    answer(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests };
}
