// This module records which server has each name, so that stored data follows a rename and never passes to another.
import { createHmac } from 'node:crypto';
import {
  addAutomaticAskRules,
  copyAskRules,
  dropAutomaticAskRules,
  listNamedServers,
} from '../../access/grants/server-rules.js';
import { recordEvent } from '../../audit/entries.js';
import type { Config, ServerEntry } from '../../config/config.js';
import type { Clock } from '../../platform/clock.js';
import { quote } from '../../platform/text.js';
import type { Keyring } from '../../store/keyring.js';
import { renameServerFolders } from '../../store/server-folders.js';
import { INBOX, listIdentities, saveIdentity, TUNNEL } from '../../store/server-identities.js';
import { findSetting, saveSetting } from '../../store/settings.js';
import type { Change, Database, Store } from '../../store/store.js';
import { type IdentityChanges, type NamedServer, planChanges } from './identity-changes.js';
import { dropPinsAndSignIns, forgetServer, moveServer } from './stored-data.js';
import { addTunnels, listTunnels } from './tunnels.js';

interface SyncContext {
  readonly store: Store;
  readonly keyring: Keyring;
  readonly clock: Clock;
}

/**
 * Brings what is stored under servers' names into line with a config, before any of its servers is served.
 * Returns a line for each rename and each name that has passed to another server.
 */
export async function syncIdentities(
  { store, keyring, clock }: SyncContext,
  config: Config,
): Promise<string[]> {
  const { targets } = config;
  if (!targets) return [];
  const plan = async (db: Database): Promise<IdentityChanges> =>
    planChanges(await listIdentities(db), await listServers(db, keyring, config));
  // Usually nothing has changed, and then no write lock is taken.
  const isKnownSource = (await findSetting(store.db, 'serversSource')) === targets.source;
  if (isKnownSource && (await plan(store.db)).changed.length === 0) return [];

  return store.transact(async (change) => {
    const { db } = change;
    if ((await findSetting(db, 'serversSource')) === undefined) await recordEarlierServers(change, config);
    await saveSetting(db, 'serversSource', targets.source);
    const changes = await plan(db);
    await applyChanges(change, changes);
    const events = [
      ...changes.replaced.map((server) => ({
        outcome: 'replaced',
        server,
        detail: `another server now has the name ${quote(server)}, and inherits no rule, pin or sign-in`,
      })),
      ...changes.renamed.map(([from, to]) => describeRename(from, to)),
    ];
    for (const event of events) await recordEvent(db, clock.now(), { kind: 'config', ...event });
    renameServerFolders(config.dataDir, changes.renamed);
    return events.map(({ detail }) => detail);
  });
}

export function describeRename(from: string, to: string) {
  const detail = `server ${quote(from)} was renamed to ${quote(to)}, and keeps its rules, pins and sign-ins`;
  return { outcome: 'renamed', server: to, detail };
}

async function applyChanges(change: Change, changes: IdentityChanges): Promise<void> {
  const { renamed, replaced, returned, added, copied, changed } = changes;
  for (const name of replaced) await forgetServer(change, name, { wasReplaced: true });
  if (copied.length > 0) await copyAskRules(change, copied);
  for (const [from, to] of renamed) {
    // A replica that had not applied a save yet may have stored pins or a sign-in under a name with no record.
    if (!replaced.includes(to)) await dropPinsAndSignIns(change, to);
    await moveServer(change, from, to);
  }
  for (const identity of changed) await saveIdentity(change.db, identity);
  for (const name of returned) await dropAutomaticAskRules(change, name);
  if (added.length > 0) await addAutomaticAskRules(change, added);
}

async function listServers(db: Database, keyring: Keyring, config: Config): Promise<NamedServer[]> {
  const key = keyring.key('server-identity');
  function fingerprint(entry: ServerEntry): string | null {
    if (entry.kind === 'tunnel' || ('isTunnel' in entry && entry.isTunnel)) return TUNNEL;
    if (entry.kind === 'webhooks') return INBOX;
    const target = config.targets?.byName.get(entry.name);
    return target === undefined ? null : createHmac('sha256', key).update(target).digest('base64url');
  }
  return addTunnels(config.servers, await listTunnels(db)).map((entry) => ({
    name: entry.name,
    fingerprint: fingerprint(entry),
    prefix: 'prefix' in entry ? entry.prefix : undefined,
    isFaulty: entry.kind === 'broken',
  }));
}

/** A store from before identities were recorded knows only the names that were served last, and those in its rules. */
async function recordEarlierServers(change: Change, config: Config): Promise<void> {
  const { db } = change;
  const served = await db.selectFrom('upstreams').select('name').where('commandLine', '=', '').execute();
  const recorded = new Set((await listIdentities(db)).map(({ name }) => name));
  const current = addTunnels(config.servers, await listTunnels(db)).map(({ name }) => name);
  const known = new Set([...served.map(({ name }) => name), ...current]);
  const stored = await db
    .selectFrom('pinnedServers')
    .select('server')
    .where('commandLine', '=', '')
    .union(db.selectFrom('upstreamCredentials').select('server'))
    .execute();
  // "default" is the server of a `serve -- COMMAND`.
  const named = new Set([...(await listNamedServers(db)), ...stored.map(({ server }) => server)]);
  const vanished = [...named].filter((name) => !known.has(name) && name !== 'default');
  for (const name of [...served.map((record) => record.name), ...vanished].filter(
    (other) => !recorded.has(other),
  ))
    await saveIdentity(db, {
      name,
      fingerprint: null,
      prefixes: [name],
      hasVanished: vanished.includes(name),
    });
  // Nothing says when those vanished, so any server may have been added since.
  if (vanished.length > 0) await addAutomaticAskRules(change, current, vanished);
}
