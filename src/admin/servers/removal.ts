// This module removes a server from the config, together with everything that is stored under its name.

import { listGroupCeilings } from '../../access/grants/ceilings.js';
import { namesServer } from '../../access/grants/rules.js';
import { listUsers } from '../../access/users/user-store.js';
import type { Config, ServerEntry } from '../../config/config.js';
import { type ConfigDraft, findSource, noSuchServer, removeEntry } from '../../config/edit/draft.js';
import { editConfigFile } from '../../config/edit/file-editor.js';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { isDataFolderHeld } from '../../store/data-folder.js';
import { deleteRemovedServerFolders, markServerFolderRemoved } from '../../store/server-folders.js';
import type { Database } from '../../store/store.js';
import type { Installation } from '../installation.js';
import { removeFromProfiles } from './profile-rules.js';
import { forgetServer } from './stored-data.js';
import { findTunnel, isOfOtherType } from './tunnels.js';

interface ServerRemoval {
  /** This is false if its entry had already been deleted by hand. */
  readonly wasConfigured: boolean;
  /** How many grants lost a rule. */
  readonly grants: number;
  /** How many ceilings lost a rule. */
  readonly ceilings: number;
}

/** It also clears up after an entry that was deleted by hand, whose rules are otherwise kept in case it returns. */
export async function removeServer({ store, config }: Installation, name: string): Promise<ServerRemoval> {
  const entry = config.servers.find((server) => server.name === name);
  const wasConfigured = entry !== undefined;
  const losses = await store.transact(async (change) => {
    const { db } = change;
    await refuseFixedServer(db, config, name, entry);
    let hadData = await hasStoredData(db, name);
    const ceilings = await countCeilingsNaming(db, name);
    const grants = await forgetServer(change, name);
    // A profile may still name a server that was deleted by hand.
    if (wasConfigured || config.profiles.size > 0)
      await editConfigFile(config.path, (draft) => {
        const edited = removeFromProfiles(removeSource(draft, name), config, name);
        hadData ||= edited.text !== draft.text;
        return edited;
      });
    // This undoes the transaction, since the name may be a profile's, whose URL's grants must keep their rules.
    if (!wasConfigured && !hadData && grants + ceilings === 0) throw noSuchServer(config.path, name);
    markServerFolderRemoved(config.dataDir, name);
    return { grants, ceilings };
  });
  // A running gateway does this itself, once it has stopped the server.
  if (!isDataFolderHeld(config.dataDir)) await deleteRemovedServerFolders(config.dataDir);
  return { wasConfigured, ...losses };
}

async function refuseFixedServer(
  db: Database,
  { path }: Config,
  name: string,
  entry: ServerEntry | undefined,
): Promise<void> {
  // Without its entry a tunnel would go on serving, and no longer under that entry's "ask" or "disabled".
  if (!isOfOtherType(entry) && (await findTunnel(db, name))) {
    throw new OperatorError(
      `${quote(name)} is a tunnel. Remove it with "gatehouse tunnels revoke ${name}"` +
        (entry && entry.kind !== 'webhooks' ? `, and then run this again for its entry in ${path}.` : '.'),
    );
  }
  if (entry?.kind === 'webhooks') {
    throw new OperatorError(
      `${quote(name)} is the built-in inbox. To turn it off, remove the key "webhooks" from ${path}.`,
    );
  }
}

function removeSource(draft: ConfigDraft, name: string): ConfigDraft {
  const source = findSource(draft, name);
  return source ? removeEntry(draft, source.path) : draft;
}

async function countCeilingsNaming(db: Database, server: string): Promise<number> {
  return [...(await listUsers(db)), ...(await listGroupCeilings(db))].filter(({ ceiling }) =>
    ceiling?.some((rule) => namesServer(rule, server)),
  ).length;
}

/** Checks for a sign-in, pins or last lists under this name. */
async function hasStoredData(db: Database, server: string): Promise<boolean> {
  const found = await db
    .selectFrom('upstreamCredentials')
    .select('server')
    .where('server', '=', server)
    .union(
      db
        .selectFrom('pinnedServers')
        .select('server')
        .where((eb) => eb.and({ commandLine: '', server })),
    )
    .union(
      db
        .selectFrom('upstreams')
        .select('name as server')
        .where((eb) => eb.and({ commandLine: '', name: server })),
    )
    .executeTakeFirst();
  return found !== undefined;
}
