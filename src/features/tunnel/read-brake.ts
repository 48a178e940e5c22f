import type { Timer } from '../../platform/clock.js';
import { ExpectedOutput } from '../../upstreams/mcp/expected-output.js';
import type { SocketOptions } from './service-socket.js';

/**
 * Charges frames that nobody asked for the time that they take, and past their share pauses the socket, so
 * that a flood of any kind blocks its writer and not our event loop.
 */
export class ReadBrake {
  readonly #expected: ExpectedOutput;
  #pause: Timer | undefined;
  readonly #options: SocketOptions;

  constructor(options: SocketOptions) {
    const { socket, maxMessageBytes } = options;
    this.#options = options;
    this.#expected = new ExpectedOutput(maxMessageBytes);
    // The service speaks first.
    this.expectReply();
    let startedAt = 0;
    // `ws` handles a chunk's frames in its own listener, which runs between these two.
    socket.prependListener('data', (chunk: Buffer) => {
      startedAt = performance.now();
      this.#expected.countBytes(chunk.length);
    });
    socket.on('data', () => {
      if (this.#expected.takeExcess()) this.charge(startedAt);
    });
    socket.once('close', () => this.#pause?.stop());
    // What an earlier socket of the service took is still owed.
    this.charge(performance.now());
  }

  /** Charges the time since `startedAt`, a `performance.now()`. */
  charge(startedAt: number): void {
    const { webSocket, clock, share } = this.#options;
    const pauseMs = share.charge(startedAt);
    if (pauseMs === 0) return;
    webSocket.pause();
    this.#pause?.stop();
    this.#pause = clock.after(pauseMs, () => webSocket.resume());
  }

  expectReply(): void {
    this.#expected.expectReply();
  }

  countFrame(): void {
    this.#expected.countMessage();
  }
}
