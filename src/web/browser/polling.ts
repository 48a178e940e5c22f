// These parts are shared by the pages that poll the gateway to stay up to date.
import { createElement, requireElement } from './dom.js';

const TIMEOUT_MS = 30_000;

/** Runs `step` again and again, with a pause between the end of one run and the start of the next. */
export function repeat(step: () => Promise<void>, pauseMs: number, firstPauseMs = pauseMs): void {
  setTimeout(async () => {
    await step();
    repeat(step, pauseMs);
  }, firstPauseMs);
}

/** It follows no redirect, so that `isSignedOut` can tell the one that leads to the sign-in page. */
export function fetchUpdate(url: string | URL): Promise<Response> {
  return fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_MS) });
}

export function isSignedOut(response: unknown): boolean {
  return response instanceof Response && response.type === 'opaqueredirect';
}

/** Shows a message with a Reload link, or nothing for an empty one. A screen reader hears each message once. */
export function offerReload(region: HTMLElement, message: string, href: string): void {
  if (region.dataset.text === message) return;
  region.dataset.text = message;
  const link = createElement('a', { href, textContent: 'Reload' });
  region.replaceChildren(...(message ? [message, ' ', link] : []));
}

/** The "Live" indicator and the Pause button. */
export class LiveControls {
  isPaused = false;
  #isBehind = false;

  constructor(onToggle?: (isPaused: boolean) => void) {
    requireElement('#controls').hidden = false;
    requireElement('#pause').addEventListener('click', () => {
      this.isPaused = !this.isPaused;
      onToggle?.(this.isPaused);
      this.#show();
    });
    this.#show();
  }

  /** Polls while the page is visible and not paused. `update` resolves to whether the page is now up to date. */
  poll(update: () => Promise<boolean>, pauseMs: number, firstPauseMs?: number): void {
    const step = async (): Promise<void> => {
      if (this.isPaused || document.hidden) return;
      const wasBehind = this.#isBehind;
      this.#isBehind = !(await update());
      if (this.#isBehind !== wasBehind) this.#show();
    };
    repeat(step, pauseMs, firstPauseMs);
  }

  #show(): void {
    const state = this.isPaused ? 'Paused' : this.#isBehind ? 'Not live' : 'Live';
    Object.assign(requireElement('#live'), { textContent: state, className: state === 'Live' ? 'on' : '' });
    requireElement('#pause').textContent = this.isPaused ? 'Resume' : 'Pause';
  }
}
