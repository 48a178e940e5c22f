import { LossySink } from './lossy-sink.js';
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
