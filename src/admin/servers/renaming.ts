// This module renames a server in the config and in the store together, and refuses a rename that would loosen anything.

import { recordEvent } from '../../audit/entries.js';
import { createRuleReader } from '../../config/clients/restrictions.js';
import type { Config } from '../../config/config.js';
import { type ConfigDraft, renameEntry, requireSource } from '../../config/edit/draft.js';
import { editConfigFile } from '../../config/edit/file-editor.js';
import { isServerName } from '../../config/schema/server.js';
import { findSources, type ServerSource } from '../../config/servers/sources.js';
import { findValue } from '../../config/table.js';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { renameServerFolders } from '../../store/server-folders.js';
import { listIdentities, saveIdentity } from '../../store/server-identities.js';
import type { Database } from '../../store/store.js';
import type { Installation } from '../installation.js';
import { describeRename } from './identities.js';
import { refuseProfileName, renameInProfiles } from './profile-rules.js';
import { forgetServer, moveServer } from './stored-data.js';
import { findTunnel } from './tunnels.js';

/** Throws unless a rule could name a server that has this name. */
export function validateServerName(name: string): void {
  if (!isServerName(name))
    throw new OperatorError(
      `a rule could not name a server ${quote(name)}; choose another name, such as "files".`,
      2,
    );
}

/** Renames a server, which keeps its rules, pins and sign-ins. */
export async function renameServer(
  { store, clock, config }: Installation,
  from: string,
  to: string,
): Promise<{ changesToolNames: boolean }> {
  validateServerName(to);
  refuseProfileName(config, to);
  const entry = config.servers.find(({ name }) => name === from);
  const prefix = entry && 'prefix' in entry ? entry.prefix : from;
  // The file changes inside the transaction, so a gateway that sees the save finds the rename recorded.
  await store.transact(async (change) => {
    const { db } = change;
    for (const name of [from, to]) await refuseFixedName(db, config, name);
    const identity = (await listIdentities(db)).find(({ name }) => name === from);
    await forgetServer(change, to, { wasReplaced: true });
    // The entry may be another program under a vanished server's name, and so have nothing to take along.
    if (!identity?.hasVanished) {
      await moveServer(change, from, to);
      await saveIdentity(db, {
        fingerprint: null,
        prefixes: [prefix],
        hasVanished: false,
        ...identity,
        name: to,
      });
    }
    await recordEvent(db, clock.now(), { kind: 'config', ...describeRename(from, to) });
    await editConfigFile(config.path, (draft) =>
      renameInProfiles(renameSource(draft, from, to), config, from, to),
    );
    renameServerFolders(config.dataDir, [[from, to]]);
  });
  return { changesToolNames: prefix === from };
}

async function refuseFixedName(db: Database, config: Config, name: string): Promise<void> {
  const entry = config.servers.find((server) => server.name === name);
  if (entry?.kind === 'webhooks')
    throw new OperatorError(`${quote(name)} is the built-in inbox, which keeps its name.`);
  const isTunnel = entry ? entry.kind === 'tunnel' || 'isTunnel' in entry : await findTunnel(db, name);
  if (isTunnel) {
    throw new OperatorError(
      `${quote(name)} is a tunnel, whose token is for that name. To change what its tools are called, set "prefix" in its entry.`,
    );
  }
}

function renameSource(draft: ConfigDraft, from: string, to: string): ConfigDraft {
  const list = ({ root, path }: ConfigDraft) => findSources(root, path, process.cwd());
  const before = list(draft);
  const source = requireSource(draft, from);
  if (before.some(({ name }) => name === to))
    throw new OperatorError(`${draft.path} already has a server ${quote(to)}; choose another name.`);
  const renamed = renameEntry(draft, source.path, to);
  const after = list(renamed);
  if (after.length !== before.length)
    throw new OperatorError(
      `${draft.path} has ${quote(from)} both in a project and at the top level; remove one first.`,
    );
  const excludedBy = after.find(({ name }) => name === to)?.excludedBy;
  if (excludedBy !== source.excludedBy) {
    throw new OperatorError(
      `the rename would switch the server ${excludedBy ? 'off' : 'on'}, because of "${excludedBy ?? source.excludedBy}" in ${draft.path}. ` +
        `Give ${quote(to)} the same place in that list as ${quote(from)}, then run this again.`,
    );
  }
  refuseLostClientRules(draft, source, to);
  return renamed;
}

/** A client's settings restrict a server by its name, and they are not ours to rewrite. */
function refuseLostClientRules({ path, root }: ConfigDraft, source: ServerSource, to: string): void {
  const read = createRuleReader({ file: path, root }, process.env);
  const projects = [source.projectDir, process.cwd()];
  const [before, after] = [read(source, projects), read({ ...source, name: to }, projects)];
  if (before.deniedBy && !after.deniedBy)
    throw new OperatorError(
      `${before.deniedBy} denies ${quote(source.name)} by its name, so the rename would switch the server on. Change that first.`,
    );
  const fixes = (['hide', 'ask'] as const).flatMap((key) => {
    const kept = [findValue(source.value, [key]), after[key]].flat();
    const lost = before[key].filter((glob) => !kept.includes(glob));
    return lost.length > 0 ? `${lost.map((glob) => quote(glob, 128)).join(', ')} to "${key}"` : [];
  });
  if (fixes.length === 0) return;
  throw new OperatorError(
    `rules in ${before.files.join(', ')} restrict ${quote(source.name)} by its name, and would stop applying. ` +
      `Add ${fixes.join(' and ')} in its entry, then run this again.`,
  );
}
