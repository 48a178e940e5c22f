// Each `serve` leaves a record in the user's data directory, so that a command in any folder can tell which gateways
// run. A record counts only while its data folder is locked.
import { hash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dataRoot, type Environment } from '../config/paths.js';
import { makeFolder } from '../platform/folders.js';
import { isServed } from '../store/data-folder.js';

interface GatewayRecord {
  readonly url: string;
  readonly config: string;
  readonly dataDir: string;
}

/** Returns the way to remove the record. */
export function recordGateway(record: GatewayRecord, env: Environment): () => void {
  const file = join(recordsFolder(env), hash('sha256', record.dataDir).slice(0, 16));
  try {
    makeFolder(recordsFolder(env), 0o700);
    writeFileSync(file, JSON.stringify(record), { mode: 0o600 });
    return () => rmSync(file, { force: true });
  } catch {
    // A container may have no home to write to, and its gateway serves all the same.
    return () => {};
  }
}

export function listRunningGateways(env: Environment): GatewayRecord[] {
  const folder = recordsFolder(env);
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
    try {
      const record: GatewayRecord = JSON.parse(readFileSync(join(folder, name), 'utf8'));
      return isServed(record.dataDir) ? [record] : [];
    } catch {
      // It is just starting or stopping.
      return [];
    }
  });
}

function recordsFolder(env: Environment): string {
  return join(dataRoot(env), 'running');
}
