#!/usr/bin/env node
import { wantsTraces } from './features/traces/variables.js';

const EXIT_CHECK_MS = 100;

// Imported on demand so that it is bundled into dist/chunks/, from where it finds package.json.
const { run } = await import('./cli/program.js');

process.exitCode = await run(process.argv.slice(2));

// The SDK cannot cancel an export, so a collector that does not answer would keep the process alive.
if (wantsTraces()) setInterval(exitOnceWritten, EXIT_CHECK_MS).unref();

function exitOnceWritten(): void {
  if (process.stdout.writableLength + process.stderr.writableLength === 0) process.exit();
}
