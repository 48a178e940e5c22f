// The gateway's side of the short-lived process that parses a document.
import { fork } from 'node:child_process';
import type { Clock } from '../../../platform/clock.js';
import { messageOf } from '../../../platform/operator-error.js';
import { OPENAPI_LOADER_PATH } from '../../openapi-loader-path.js';
import { OUT_OF_CPU } from './cpu-limit.js';
import type { LoadJob, LoadResult } from './loader-messages.js';

const HEAP_MEGABYTES = 1024;

interface LoaderLimits {
  readonly clock: Clock;
  readonly timeoutMs: number;
  readonly signal: AbortSignal;
}

/**
 * Parses and converts in a process of its own, which gives all its memory back. A worker thread would not do:
 * one that runs out of memory inside `JSON.parse` takes the whole process with it.
 *
 * Rejects where the fault may not be the document's, so that trying again makes sense.
 */
export function runLoader(bytes: Buffer, job: LoadJob, limits: LoaderLimits): Promise<LoadResult> {
  const { clock, timeoutMs, signal } = limits;
  signal.throwIfAborted();
  const child = fork(OPENAPI_LOADER_PATH, {
    execArgv: [`--max-old-space-size=${HEAP_MEGABYTES}`],
    // It needs none of the gateway's secrets, and must not inherit NODE_OPTIONS.
    env: { LD_LIBRARY_PATH: process.env.LD_LIBRARY_PATH },
    stdio: ['pipe', 'ignore', 'pipe', 'ipc'],
    serialization: 'advanced',
    killSignal: 'SIGKILL',
    signal,
  });
  return new Promise((resolve, reject) => {
    const fail = (problem: string) => reject(new Error(`${job.label} ${problem}`));
    const deadline = clock.after(timeoutMs, () => {
      const fix = 'choose fewer operations with "include", or raise "startupTimeoutMs"';
      resolve({ fault: `${job.label} was not loaded within ${timeoutMs / 1000} s; ${fix}` });
      child.kill('SIGKILL');
    });
    let excess: string | undefined;
    child.on('error', (error) => {
      deadline.stop();
      fail(`cannot be loaded: ${messageOf(error)}`);
    });
    child.once('message', (result: LoadResult) => resolve(result));
    child.once('close', (code, killedBy) => {
      deadline.stop();
      if (excess)
        resolve({ fault: `${job.label} ${excess}; choose fewer operations with "include", or split it` });
      else fail(`cannot be loaded: the loader ended with ${killedBy ?? `code ${code}`}`);
    });
    child.stderr?.on('data', (chunk) => {
      if (chunk.includes(OUT_OF_CPU))
        excess = 'takes too much work for its size, as references that multiply do';
      if (/out of memory|invalid (table )?size/i.test(String(chunk)))
        excess = `needs more than ${HEAP_MEGABYTES} MiB of memory to load`;
    });
    // A broken pipe means that the child has ended, which is reported above.
    child.stdin?.on('error', () => {}).end(bytes);
    child.send?.(job, () => {});
  });
}
