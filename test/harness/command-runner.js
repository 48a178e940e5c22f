// This process runs one command line of the bundle after another, since loading the bundle is most of a command's
// cost. A command is over when nothing keeps the process alive, as in a process of its own.
import { once } from 'node:events';
import { readdirSync } from 'node:fs';

const MAIN = new URL('../../dist/main.js', import.meta.url);
const streams = [process.stdout, process.stderr];

// The entry point leaves an interval that ends a lingering process, which must not end the next command.
const intervals = [];
const startInterval = setInterval;
globalThis.setInterval = (...args) => {
  intervals.push(startInterval(...args));
  return intervals.at(-1);
};

/** Lists the open files and the handlers of signals, which a command must not pass on to the next one. */
function describeState() {
  const handlers = process.eventNames().map((name) => [name, process.listenerCount(name)]);
  return JSON.stringify([readdirSync('/dev/fd'), handlers]);
}

for (let count = 0; ; count++) {
  const [{ args, cwd, env }] = await once(process, 'message');
  process.chdir(cwd);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  process.argv = [process.execPath, MAIN.pathname, ...args];

  const before = describeState();
  // The query makes Node evaluate the entry point again, but not the modules that it imports.
  await import(`${MAIN}?${count}`);
  await once(process, 'beforeExit');
  for (const interval of intervals.splice(0)) clearInterval(interval);
  if (describeState() !== before) break;

  for (const stream of streams) stream.removeAllListeners('error').write(`\0exit ${process.exitCode}\0`);
  process.exitCode = 0;
}
