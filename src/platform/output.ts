// The output of a command or a gateway: lines for a person on stdout, and diagnostics on stderr.
import { printable } from './text.js';

export type LogFormat = 'text' | 'json';

export interface Output {
  /** A line on stdout, for a person to act on. */
  say(line: string): void;
  /** A diagnostic on stderr. */
  warn(message: string): void;
  /** A finished line on stderr, which the caller has sanitized. */
  log(line: string): void;
  flush(): void;
}

interface Sinks {
  readonly stdout: { write(text: string): unknown };
  readonly stderr: { write(text: string): unknown };
}

/** Under load, a write for each request would cost as much as the request. */
const BATCH_MS = 10;

export function createOutput(sinks: Sinks, format: LogFormat = 'text'): Output {
  let batch = '';

  function flush(): void {
    const text = batch;
    batch = '';
    if (text !== '') sinks.stderr.write(text);
  }

  function log(line: string): void {
    if (batch === '') setTimeout(flush, BATCH_MS);
    batch += `${line}\n`;
  }

  return {
    say: (line) => void sinks.stdout.write(`${printable(line)}\n`),
    warn(message) {
      const text = printable(message);
      log(format === 'json' ? JSON.stringify({ message: text }) : `gatehouse: ${text}`);
      flush();
    },
    log,
    flush,
  };
}
