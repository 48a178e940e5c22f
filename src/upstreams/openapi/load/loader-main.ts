// The entry point of the loader process.
// It takes a job as a message and the document on stdin, and sends one message back.
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../../platform/operator-error.js';
import { limitCPU } from './cpu-limit.js';
import { loadDocument } from './loader.js';
import { DocumentFault, type LoadJob, type LoadResult } from './loader-messages.js';

function load(bytes: Buffer, job: LoadJob): LoadResult {
  try {
    return { loaded: loadDocument(bytes, job) };
  } catch (error) {
    if (error instanceof DocumentFault) return { fault: error.message };
    const isTooDeep = error instanceof RangeError && error.message.includes('call stack');
    const problem = isTooDeep ? 'it is nested too deeply; flatten it' : messageOf(error);
    return { fault: `${job.label} cannot be loaded: ${problem}` };
  }
}

const [[job], bytes] = await Promise.all([once(process, 'message'), buffer(process.stdin)]);
limitCPU(bytes.length);
process.send?.(load(bytes, job), undefined, undefined, () => process.exit());
