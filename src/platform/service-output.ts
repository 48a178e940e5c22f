// The output of a long-running process, which never blocks on a slow reader.

import { writeSync } from 'node:fs';
import { codeOf } from './operator-error.js';
import { createOutput, type LogFormat, type Output } from './output.js';
import { plural } from './text.js';

/** How long the exit waits for a slow reader to take the last lines. */
const LAST_LINES_MS = 1000;
const POLL_MS = 5;

/** The output of a process that serves: it drops lines rather than wait for a reader, and flushes at exit. */
export function openServiceOutput(format: LogFormat): Output {
  const open = (name: 'stdout' | 'stderr'): LossySink =>
    new LossySink(process[name], (dropped) =>
      output.warn(`dropped ${plural(dropped, 'line')} while ${name} was blocked or closed`),
    );
  const stdout = open('stdout');
  const stderr = open('stderr');
  // A Windows console garbles text that does not go through Node's stream.
  const output = createOutput(process.platform === 'win32' ? process : { stdout, stderr }, format);

  process.on('exit', () => {
    output.flush();
    const sleeper = new Int32Array(new SharedArrayBuffer(4));
    const deadline = performance.now() + LAST_LINES_MS;
    while ([stdout.drain(), stderr.drain()].includes(false) && performance.now() < deadline)
      Atomics.wait(sleeper, 0, 0, POLL_MS);
  });
  return output;
}

const BACKLOG_BYTES = 1024 * 1024;
const RETRY_MS = 20;

/** This is process.stdout or process.stderr. It has no handle if it is a file. */
interface StandardStream {
  readonly fd: number;
  readonly _handle?: { setBlocking?(blocking: boolean): unknown };
}

/**
 * Writes lines without ever waiting for their reader. Node's own stream blocks on a stopped terminal, and for an
 * unread pipe it queues without limit and keeps the process from exiting.
 */
class LossySink {
  readonly #stream: StandardStream;
  readonly #onResumed: (droppedLines: number) => void;
  readonly #backlog: Buffer[] = [];
  #bytes = 0;
  #dropped = 0;
  #retry: NodeJS.Timeout | undefined;

  constructor(stream: StandardStream, onResumed: (droppedLines: number) => void) {
    this.#stream = stream;
    this.#onResumed = onResumed;
  }

  write(lines: string): void {
    // Once it drops, it does so until the backlog is out, so that there is one gap and the notice marks it.
    if (this.#retry && (this.#dropped > 0 || this.#bytes > BACKLOG_BYTES)) {
      this.#dropped += countLines(lines);
      return;
    }
    const bytes = Buffer.from(lines);
    this.#backlog.push(bytes);
    this.#bytes += bytes.length;
    if (!this.#retry) this.drain();
  }

  /** Writes what the reader takes now. Returns false if more is waiting. */
  drain(): boolean {
    clearTimeout(this.#retry);
    this.#retry = undefined;
    try {
      this.#writeBacklog();
    } catch (error) {
      if (codeOf(error) === 'EAGAIN') {
        this.#retry = setTimeout(() => this.drain(), RETRY_MS).unref();
        return false;
      }
      // The reader has gone or the disk is full. Either can pass, so the next write tries again.
      for (const lost of this.#backlog.splice(0)) this.#dropped += countLines(lost);
      this.#bytes = 0;
      return true;
    }
    return this.#bytes === 0;
  }

  #writeBacklog(): void {
    if (this.#bytes === 0) return;
    // Any process that shares the pipe can make it block again, and Node has no public way to undo that.
    this.#stream._handle?.setBlocking?.(false);
    for (let next = this.#backlog[0]; next; next = this.#backlog[0]) {
      const written = writeSync(this.#stream.fd, next);
      this.#bytes -= written;
      if (written < next.length) this.#backlog[0] = next.subarray(written);
      else this.#backlog.shift();
    }
    const dropped = this.#dropped;
    this.#dropped = 0;
    if (dropped > 0) this.#onResumed(dropped);
  }
}

function countLines(text: string | Buffer): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at !== -1; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
