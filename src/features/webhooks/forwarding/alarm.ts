import type { Clock } from '../../../platform/clock.js';

/** Lets one loop sleep until there is news, without missing what came while it was at work. */
export class Alarm<News> {
  readonly #clock: Clock;
  readonly #heard = new Set<News>();
  #listener: (() => void) | undefined;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  ring(news: News): void {
    this.#heard.add(news);
    this.#listener?.();
  }

  /** Call it before reading the state that the news is about. */
  reset(): void {
    this.#heard.clear();
  }

  /** Ends after `ms`, which may be Infinity, or as soon as one of these has rung since the reset. */
  sleep(ms: number, wakers: readonly News[]): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        timer?.stop();
        this.#listener = undefined;
        resolve();
      };
      const timer = ms === Infinity ? undefined : this.#clock.after(ms, wake);
      this.#listener = () => wakers.some((news) => this.#heard.has(news)) && wake();
      this.#listener();
    });
  }
}
