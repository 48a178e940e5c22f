#!/usr/bin/env node
// Imported on demand so that it is bundled into dist/chunks/, from where it finds package.json.
const { run } = await import('./cli/program.js');

process.exitCode = await run(process.argv.slice(2));
