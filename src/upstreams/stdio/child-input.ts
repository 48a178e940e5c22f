// The writer for a child's stdin, which bounds what the child has not read.
import type { Writable } from 'node:stream';
import type { Clock, Timer } from '../../platform/clock.js';

interface ChildInput {
  /** Returns false, and does not send the message, if the child has too much unread. */
  send(message: string): boolean;
  /** Sends a reply or a notification. A child can ask for replies faster than it reads them, so fewer may wait. */
  sendAside(message: string): boolean;
  end(): void;
  /** Resolves, to the cause, once nothing more can reach the child. */
  readonly lost: Promise<string>;
}

const UNREAD_BYTES = 64 * 1024 * 1024;
const UNREAD_NON_REQUESTS = 10_000;

/** Writes a turn's messages to a child's stdin at once, and holds a bounded amount for one that does not read. */
export function createChildInput(stdin: Writable, clock: Clock, patienceMs: number): ChildInput {
  let batch = '';
  let nonRequests = 0;
  let stall: Timer | undefined;
  let giveUp: (cause: string) => void;
  const lost = new Promise<string>((resolve) => {
    giveUp = resolve;
  });
  stdin.on('error', () => giveUp('it closed its stdin'));

  function flush(): void {
    if (batch !== '' && stdin.writable) stdin.write(batch);
    batch = '';
  }

  function endStall(): void {
    stall?.stop();
    stall = undefined;
  }
  stdin.on('drain', endStall).on('close', endStall);

  function send(message: string): boolean {
    if (stdin.writableLength + batch.length > UNREAD_BYTES) {
      // One that still writes never looks hung, and would be refused its calls for good.
      if (stdin.writable) stall ??= clock.after(patienceMs, () => giveUp('it stopped reading its stdin'));
      return false;
    }
    if (stall) endStall();
    if (batch === '') setImmediate(flush);
    batch += `${message}\n`;
    return true;
  }

  return {
    send,
    sendAside(message) {
      if (stdin.writableLength === 0) nonRequests = 0;
      return ++nonRequests <= UNREAD_NON_REQUESTS && send(message);
    },
    end() {
      flush();
      stdin.end();
    },
    lost,
  };
}
