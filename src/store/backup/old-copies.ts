// Upgrades and restores leave copies of the store in the data folder. This module deletes the old ones.
import { existsSync, lstatSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { DAY_MS } from '../../platform/clock.js';
import { findSetting, saveSetting } from '../settings.js';
import type { Store } from '../store.js';

export const KEEP_COPIES_DAYS = 14;

/** An upgrade's snapshot, what an interrupted snapshot or encrypted backup left, and what a restore replaced. */
const COPY = /^(format-\d+\.backup(\.\w{8}\.partial)?|unencrypted-\w{6}|replaced-\d{4}-\d\d-\d\d-\w{6})$/;

/**
 * Deletes the gateway's own old copies of the store, which hold the key and all that has been deleted since.
 * A file's date may come from a wrong clock, so its age counts from when it was first seen. Returns the paths.
 */
export async function pruneCopies(store: Store, dataDir: string): Promise<string[]> {
  const names = existsSync(dataDir) ? readdirSync(dataDir).filter((name) => COPY.test(name)) : [];
  const deleted: string[] = [];
  for (const name of names) {
    const { earliest, latest } = await store.readTimeBounds();
    const path = join(dataDir, name);
    // The date tells a snapshot from an earlier one of its name.
    const key = `copySeenAt ${name} ${lstatSync(path).mtimeMs}` as const;
    const seenAt = await findSetting(store.db, key);
    if (seenAt === undefined || seenAt > latest) await saveSetting(store.db, key, latest);
    else if (seenAt < earliest - KEEP_COPIES_DAYS * DAY_MS) {
      rmSync(path, { recursive: true, force: true });
      await store.db.deleteFrom('settings').where('key', '=', key).execute();
      deleted.push(path);
    }
  }
  return deleted;
}
