// `npm run test:openapi`: fetches real OpenAPI documents, then serves each in front of a loopback API.
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { fetchDocuments } from './documents.js';

const pathOf = (file) => fileURLToPath(new URL(file, import.meta.url));

fetchDocuments();

const vitest = [pathOf('../../node_modules/vitest/vitest.mjs'), 'run'];
const options = ['--config', pathOf('vitest.config.js'), ...process.argv.slice(2)];
process.exitCode = spawnSync(process.execPath, [...vitest, ...options], { stdio: 'inherit' }).status ?? 1;
