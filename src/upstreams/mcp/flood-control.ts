// Flood control for child processes and tunnels: what counts as a flood, and how long to pause one.

const MESSAGES_PER_REPLY = 16;
const MAX_EXPECTED_MESSAGES = 1024;

/** Tells a server's replies from a flood: more messages than were asked for, or one that never ends. */
export class ExpectedOutput {
  #messages = 0;
  #unendedBytes = 0;
  readonly #maxMessageBytes: number;

  constructor(maxMessageBytes: number) {
    this.#maxMessageBytes = maxMessageBytes;
  }

  /** A request went to the server, so a few messages in return are no flood. */
  expectReply(): void {
    this.#messages = Math.min(this.#messages + MESSAGES_PER_REPLY, MAX_EXPECTED_MESSAGES);
  }

  countBytes(count: number): void {
    this.#unendedBytes += count;
  }

  countMessage(): void {
    this.#messages--;
    this.#unendedBytes = 0;
  }

  /** Whether more came than was expected. The caller charges for it, so it is not held against later replies. */
  takeExcess(): boolean {
    if (this.#messages >= 0 && this.#unendedBytes <= this.#maxMessageBytes) return false;
    this.#messages = Math.max(this.#messages, 0);
    return true;
  }
}

/** The part of our time that one stream's flood may take, and the longest stretch of it. */
const SHARE = 0.2;
const BURST_MS = 5;
const LONGEST_PAUSE_MS = 1000;

/** What one stream has taken of the event loop. */
export class TimeShare {
  /** The time at which the time spent so far is paid off. */
  #paidAt = 0;

  /** Charges the time since `startedAt`, a `performance.now()`. Returns how long to pause for. */
  charge(startedAt: number): number {
    const now = performance.now();
    this.#paidAt = Math.min(
      Math.max(this.#paidAt, startedAt) + (now - startedAt) / SHARE,
      now + LONGEST_PAUSE_MS,
    );
    return this.#paidAt - now > BURST_MS / SHARE ? this.#paidAt - now : 0;
  }
}
