// A cancellation tells the work behind one request to stop.

/** An AbortController does the same at many times the cost. */
export class Cancellation {
  #reason: string | undefined;
  #listeners: ((reason: string) => void)[] = [];

  get cancelled(): boolean {
    return this.#reason !== undefined;
  }

  /** Runs the listener once: at cancellation, or now if that has happened. */
  onCancel(listener: (reason: string) => void): void {
    if (this.#reason === undefined) this.#listeners.push(listener);
    else listener(this.#reason);
  }

  /** Removes a listener that the cancellation would outlive. */
  forget(listener: (reason: string) => void): void {
    const index = this.#listeners.indexOf(listener);
    if (index !== -1) this.#listeners.splice(index, 1);
  }

  cancel(reason: string): void {
    if (this.#reason !== undefined) return;
    this.#reason = reason;
    for (const listener of this.#listeners.splice(0)) listener(reason);
  }
}
