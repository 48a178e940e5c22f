import { readFile, stat } from 'node:fs/promises';
import { explainUnreadable } from '../../../config/file/text.js';
import { MAX_DOCUMENT_BYTES } from './loaded.js';

export interface Spec {
  readonly bytes: Buffer;
  /** Tells this version from the next without reading it again. */
  readonly validator: string | undefined;
}

/** Gives undefined if the document is still the one that `validator` came with. Rejects with the cause and the fix. */
export type ReadSpec = (validator: string | undefined, signal: AbortSignal) => Promise<Spec | undefined>;

export const TOO_LARGE = `is larger than ${MAX_DOCUMENT_BYTES / 2 ** 20} MiB; split it, or remove what is not needed`;

export function createFileReader(path: string): ReadSpec {
  const explain = (error: unknown): never => {
    throw new Error(explainUnreadable(error));
  };
  let lastSeen: string | undefined;
  return async (known) => {
    const stats = await stat(path).catch(explain);
    // Reading a pipe or a device might never end.
    if (!stats.isFile()) throw new Error('is not a file; name one');
    if (stats.size > MAX_DOCUMENT_BYTES) throw new Error(TOO_LARGE);
    const validator = `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
    // A save may take several writes, so a changed file must rest from one look to the next.
    const isAtRest = known === undefined || validator === lastSeen;
    lastSeen = validator;
    if (validator === known || !isAtRest) return undefined;
    return { bytes: await readFile(path).catch(explain), validator };
  };
}
