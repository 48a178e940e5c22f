#!/usr/bin/env node
const EXIT_CHECK_MS = 1000;

// Imported on demand so that it is bundled into dist/chunks/, from where it finds package.json.
const { run } = await import('./cli/program.js');

process.exitCode = await run(process.argv.slice(2));

// A token endpoint or a trace collector that does not answer would keep the process alive until its timeout.
setInterval(exitOnceWritten, EXIT_CHECK_MS).unref();

function exitOnceWritten(): void {
  if (process.stdout.writableLength + process.stderr.writableLength === 0) process.exit();
}
