// The program behind run-loader.ts: a job as a message, the document on stdin, and one message back.
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '../../../platform/operator-error.js';
import { loadDocument } from './load-document.js';
import { DocumentFault, type LoadResult } from './loaded.js';

const [[job], bytes] = await Promise.all([once(process, 'message'), buffer(process.stdin)]);

const result: LoadResult = await loadDocument(bytes, job).then(
  (loaded) => ({ loaded }),
  (error) => {
    if (error instanceof DocumentFault) return { fault: error.message };
    const isTooDeep = error instanceof RangeError && error.message.includes('call stack');
    const problem = isTooDeep ? 'it is nested too deeply; flatten it' : messageOf(error);
    return { fault: `${job.label} cannot be loaded: ${problem}` };
  },
);
process.send?.(result, undefined, undefined, () => process.exit());
