import type { Writable } from 'node:stream';
import type { Clock, Timer } from '../../platform/clock.js';

export interface ChildInput {
  /** False if the child has too much unread, and the message was not sent. */
  send(message: string): boolean;
  end(): void;
  /** Resolves, to the cause, once nothing more can reach the child. */
  readonly lost: Promise<string>;
}

const UNREAD_BYTES = 64 * 1024 * 1024;

/** Writes a turn's messages to a child's stdin at once, and holds a bounded amount for one that does not read. */
export function createChildInput(stdin: Writable, clock: Clock, patienceMs: number): ChildInput {
  let batch = '';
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

  return {
    send(message) {
      if (stdin.writableLength + batch.length > UNREAD_BYTES) {
        // One that still writes never looks hung, and would be refused its calls for good.
        if (stdin.writable) stall ??= clock.after(patienceMs, () => giveUp('it stopped reading its stdin'));
        return false;
      }
      if (stall) endStall();
      if (batch === '') setImmediate(flush);
      batch += `${message}\n`;
      return true;
    },
    end() {
      flush();
      stdin.end();
    },
    lost,
  };
}
