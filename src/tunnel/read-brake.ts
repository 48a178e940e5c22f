import type { Timer } from '../platform/clock.js';
import type { SocketOptions } from './service-socket.js';

const FRAMES_PER_REPLY = 16;
const MAX_EXPECTED_FRAMES = 1024;

/**
 * Charges frames that nobody asked for the time that they take, and past their share pauses the socket, so
 * that a flood of any kind blocks its writer and not our event loop.
 */
export class ReadBrake {
  #expectedFrames = FRAMES_PER_REPLY;
  #unendedBytes = 0;
  #pause: Timer | undefined;
  readonly #options: SocketOptions;

  constructor(options: SocketOptions) {
    const { socket, maxMessageBytes } = options;
    this.#options = options;
    let startedAt = 0;
    // `ws` handles a chunk's frames in its own listener, which runs between these two.
    socket.prependListener('data', (chunk: Buffer) => {
      startedAt = performance.now();
      this.#unendedBytes += chunk.length;
    });
    socket.on('data', () => {
      if (this.#expectedFrames >= 0 && this.#unendedBytes <= maxMessageBytes) return;
      this.#expectedFrames = Math.max(this.#expectedFrames, 0);
      this.charge(startedAt);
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
    this.#expectedFrames = Math.min(this.#expectedFrames + FRAMES_PER_REPLY, MAX_EXPECTED_FRAMES);
  }

  countFrame(): void {
    this.#expectedFrames--;
    this.#unendedBytes = 0;
  }
}
