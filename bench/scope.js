import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Owns one section's processes and folders. `close` undoes them, last first. */
export function createScope() {
  const undos = [];
  let closing;
  return {
    defer: (undo) => undos.push(undo),
    makeFolder() {
      const folder = mkdtempSync(join(tmpdir(), 'gatehouse-bench-'));
      undos.push(() => rmSync(folder, { recursive: true, force: true }));
      return folder;
    },
    close() {
      closing ??= (async () => {
        while (undos.length > 0) await undos.pop()();
      })();
      return closing;
    },
  };
}
