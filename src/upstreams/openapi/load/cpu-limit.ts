// The watchdog that ends the loader process when a document takes too much CPU time.
import { Worker } from 'node:worker_threads';

/** What the loader writes to stderr before it ends itself. */
export const OUT_OF_CPU = 'out of CPU time';

const BASE_SECONDS = 5;
const SECONDS_PER_MEBIBYTE = 2;

const WATCHDOG = `
  const { workerData: { microseconds, words } } = require('node:worker_threads');
  setInterval(() => {
    if (process.cpuUsage().user < microseconds) return;
    require('node:fs').writeSync(2, words);
    process.kill(process.pid, 'SIGKILL');
  }, 100);
`;

/**
 * Ends this process once it has done far more work than a document of that size needs. It counts CPU time, so
 * that a busy machine refuses no sound document, and it holds also if the gateway has died.
 */
export function limitCPU(documentBytes: number): void {
  const seconds = BASE_SECONDS + (SECONDS_PER_MEBIBYTE * documentBytes) / 2 ** 20;
  new Worker(WATCHDOG, {
    eval: true,
    workerData: { microseconds: seconds * 1e6, words: OUT_OF_CPU },
  }).unref();
}
