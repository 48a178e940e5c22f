// Limits how many of a server's changes are reported one by one.
import type { Clock, Timer } from '../../platform/clock.js';

const REPORT_WINDOW_MS = 10 * 60_000;
const REPORTS_PER_WINDOW = 100;

interface Window {
  left: number;
  unreported: number;
  hasSummary: boolean;
  readonly timer: Timer;
}

/**
 * Bounds how many of a server's changes are audited and announced one by one. The rest are counted, and summarised
 * once a window, so that a server that never stops changing cannot flood the audit trail, the log or `notify`.
 */
export class ReportLimit {
  readonly #clock: Clock;
  readonly #summarize: (server: string, count: number) => void;
  readonly #windows = new Map<string, Window>();

  constructor(clock: Clock, summarize: (server: string, count: number) => void) {
    this.#clock = clock;
    this.#summarize = summarize;
  }

  left(server: string): number {
    return this.#windows.get(server)?.left ?? REPORTS_PER_WINDOW;
  }

  spend(server: string, changes: number): void {
    if (changes === 0) return;
    const window = this.#windows.get(server) ?? this.#open(server, REPORTS_PER_WINDOW);
    window.unreported += Math.max(changes - window.left, 0);
    window.left = Math.max(window.left - changes, 0);
    if (!window.hasSummary) this.#flush(server, window);
  }

  close(): void {
    for (const [server, window] of this.#windows) {
      window.timer.stop();
      this.#flush(server, window);
    }
    this.#windows.clear();
  }

  #open(server: string, left: number): Window {
    const timer = this.#clock.after(REPORT_WINDOW_MS, () => {
      const { unreported } = window;
      this.#windows.delete(server);
      // Only a window in which nothing went unreported resets the server's limit.
      if (unreported > 0) this.#flush(server, Object.assign(this.#open(server, 0), { unreported }));
    });
    const window: Window = { left, unreported: 0, hasSummary: false, timer };
    this.#windows.set(server, window);
    return window;
  }

  #flush(server: string, window: Window): void {
    if (window.unreported === 0) return;
    this.#summarize(server, window.unreported);
    window.unreported = 0;
    window.hasSummary = true;
  }
}
