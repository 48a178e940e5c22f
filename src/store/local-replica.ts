import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { explainStorageFault, prepareDataFolder } from './data-folder.js';
import { isFileLocked, tryLockFile } from './file-lock.js';

const LOCK_FILE = 'replica.lock';
const ADDRESS_FILE = 'replica.address';

/**
 * Tells this machine's commands where a replica listens, since an address in the database may be another
 * machine's. Of replicas that share a data folder, the first one does. Returns the way to stop.
 */
export function recordLocalReplica(dataDir: string, listening: string): () => void {
  prepareDataFolder(dataDir);
  const path = join(dataDir, ADDRESS_FILE);
  try {
    const lock = tryLockFile(join(dataDir, LOCK_FILE), 50);
    if (!lock) return () => {};
    writeFileSync(path, listening, { mode: 0o600 });
    return () => {
      rmSync(path, { force: true });
      lock.release();
    };
  } catch (error) {
    throw explainStorageFault(error, dataDir);
  }
}

export function findLocalReplica(dataDir: string): string | undefined {
  try {
    return isFileLocked(join(dataDir, LOCK_FILE))
      ? readFileSync(join(dataDir, ADDRESS_FILE), 'utf8')
      : undefined;
  } catch {
    // It is just starting or stopping.
    return undefined;
  }
}
