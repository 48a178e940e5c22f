// A local grant belongs to one command on this machine, such as `gatehouse stdio`, and ends with its process.

import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { insertGrant, revokeGrantIn } from '../access/grants/grant-store.js';
import { inheritRestrictions } from '../access/grants/restrictions.js';
import type { Rule } from '../access/grants/rules.js';
import type { Clock } from '../platform/clock.js';
import { createID, createSecret, digest } from '../platform/secrets.js';
import { holdDataFolder, isDataFolderHeld } from '../store/data-folder.js';
import type { Store } from '../store/store.js';
import { OWNER_ID } from '../store/tables.js';
import { LOCAL_TOKEN_PREFIX } from './token-lookup.js';

/** `gatehouse doctor` probes with a grant of this name, which allows nothing and so is not audited. */
const PROBE_NAME = 'doctor';

export interface LocalGrantContext {
  readonly store: Store;
  readonly clock: Clock;
  readonly dataDir: string;
}

interface LocalGrantTerms {
  /** The grant inherits the restrictions of other local grants of this name. */
  readonly name?: string;
  readonly rules: readonly Rule[];
  readonly parentSession: string | undefined;
  readonly search?: boolean;
  /** With this time, the grant ends even if its process is killed and nobody clears up. */
  readonly expiresAt?: number;
}

export interface LocalGrant {
  readonly id: string;
  /** Only this process has it. The store has its hash. */
  readonly token: string;
  drop(): Promise<void>;
}

/**
 * Makes a grant that lasts as long as this process. A lock says that it lives: unlike a lease, that outlasts
 * a laptop's sleep, and unlike a process id, it means the same in every container.
 */
export async function holdLocalGrant(
  context: LocalGrantContext,
  { name = 'stdio', rules, parentSession, search = false, expiresAt }: LocalGrantTerms,
): Promise<LocalGrant> {
  await dropAbandonedLocalGrants(context);
  const id = createID(6);
  const token = LOCAL_TOKEN_PREFIX + createSecret();
  const lock = holdDataFolder(lockFolderOf(context, id));
  await context.store.db.transaction().execute(async (db) => {
    const earlier = await db
      .selectFrom('grants')
      .selectAll()
      .where('kind', '=', 'local')
      .where('name', '=', name)
      .execute();
    const { askRules, callsPerMinute } = inheritRestrictions(earlier);
    // An ended grant cannot be edited, so it passes its restrictions on only once.
    for (const { id, endedAt } of earlier)
      if (endedAt !== null) await db.deleteFrom('grants').where('id', '=', id).execute();
    const values = {
      id,
      userId: OWNER_ID,
      kind: 'local',
      name,
      rules: JSON.stringify(rules),
      askRules: JSON.stringify(askRules),
      callsPerMinute,
      commandLine: '',
      tokenHash: digest(token),
      parentSession,
      expiresAt,
      search: Number(search),
      createdAt: context.clock.now(),
    } as const;
    if (name === PROBE_NAME && rules.length === 0) await db.insertInto('grants').values(values).execute();
    else await insertGrant(db, values);
  });
  return {
    id,
    token,
    drop() {
      lock.release();
      return dropGrant(context, id);
    },
  };
}

/** Clears up after processes that were killed. */
export async function dropAbandonedLocalGrants(context: LocalGrantContext): Promise<void> {
  const grants = await context.store.db
    .selectFrom('grants')
    .select(['id', 'endedAt'])
    .where('kind', '=', 'local')
    .execute();
  for (const { id, endedAt } of grants) {
    const folder = lockFolderOf(context, id);
    // On PostgreSQL it may be another machine's, whose lock only that machine can see.
    const isOurs = (context.store.dialect === 'sqlite' && endedAt === null) || existsSync(folder);
    if (isOurs && !isHeld(folder)) await dropGrant(context, id);
  }
}

/**
 * The grant is revoked first, so that a gateway lets go of its calls and child processes. Every run makes one, so
 * its row is kept only if it has restrictions for the next.
 */
async function dropGrant(context: LocalGrantContext, id: string): Promise<void> {
  const { store, clock } = context;
  await store.transact(async (change) => {
    const row = change.db.deleteFrom('grants').where('id', '=', id);
    const wasProbe = await row
      .where('name', '=', PROBE_NAME)
      .where('rules', '=', '[]')
      .returning('id')
      .executeTakeFirst();
    await (wasProbe ? change.publish('grant-ended', id) : revokeGrantIn(change, id, 'expired', clock.now()));
  });
  rmSync(lockFolderOf(context, id), { recursive: true, force: true });
  await store.db
    .deleteFrom('grants')
    .where('id', '=', id)
    .where('askRules', '=', '[]')
    .where('callsPerMinute', 'is', null)
    .execute();
}

function isHeld(folder: string): boolean {
  try {
    return isDataFolderHeld(folder);
  } catch {
    // Another process may be removing it. In doubt, the grant stays until the next look.
    return true;
  }
}

function lockFolderOf({ dataDir }: LocalGrantContext, id: string): string {
  return join(dataDir, 'stdio', id);
}
