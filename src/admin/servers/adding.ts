// This module adds servers to the config, one at a time or from other programs' files. None may take a tunnel's or a profile's name.

import { isIPv6 } from 'node:net';
import type { ImportCandidate } from '../../config/clients/import-candidates.js';
import { type ImportResult, importCandidate } from '../../config/clients/importer.js';
import type { Config } from '../../config/config.js';
import {
  addEntry,
  type ConfigDraft,
  createDraft,
  findSource,
  removeEntry,
  requireSource,
  setEntryKey,
} from '../../config/edit/draft.js';
import { checkEntry } from '../../config/edit/entry-check.js';
import { editConfigFile } from '../../config/edit/file-editor.js';
import { extractKeys, type KnownSecrets } from '../../config/edit/written-keys.js';
import { readText } from '../../config/file/text.js';
import { projectDir } from '../../config/paths.js';
import { findAllSources, type ServerSource } from '../../config/servers/sources.js';
import { URL_KEYS } from '../../config/servers/translation.js';
import { findValue, isTable, type Table } from '../../config/table.js';
import type { Variables } from '../../config/variables.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { findServing, withStoreIfAny } from '../installation.js';
import { syncServers } from './identity-sync.js';
import { listKnownSecrets, mayMoveKeys, storeKeys } from './key-storage.js';
import { refuseProfileName } from './profile-rules.js';
import { listTunnels } from './tunnels.js';

export interface KeyOptions {
  /** The keys stay written out in the config. */
  readonly keepKeys?: boolean | undefined;
}

export interface ImportOptions extends KeyOptions {
  /** Nothing is written, and the outcomes say what would be. */
  readonly dryRun?: boolean | undefined;
}

/** Adds an entry to the config. Returns the warnings about it, and the names of the secrets that its keys became. */
export async function addServer(
  config: Config,
  name: string,
  written: Table,
  output: Output,
  { keepKeys }: KeyOptions = {},
): Promise<{ notes: readonly string[]; moved: string[] }> {
  refuseProfileName(config, name);
  const secrets = await listKnownSecrets(config);
  const verdict = checkEntry(name, written, listVariables(config, secrets));
  if (verdict.kind === 'faulty') throw new OperatorError(`cannot add ${quote(name)}: ${verdict.problem}`, 2);
  if ((await listTunnelNames(config)).has(name)) {
    throw new OperatorError(
      `there is already a tunnel ${quote(name)}; choose another name, or run "gatehouse tunnels revoke ${name}" first.`,
    );
  }
  // Without this, an entry that was deleted by hand and one that is added under its name would pass for an edit.
  await withStoreIfAny(config, (store) => syncServers(store, config, output));
  const { entry, keys } = separateKeys(config, name, written, secrets, keepKeys);
  await editConfigFile(config.path, async (draft) => {
    if (findSource(draft, name))
      throw new OperatorError(
        `${config.path} already has a server ${quote(name)}; choose another name, or add --replace to change that one.`,
      );
    const edited = addEntry(draft, name, entry);
    await storeKeys(config, keys);
    return edited;
  });
  return { notes: verdict.notes, moved: [...keys.keys()] };
}

/** Changes what an entry runs or calls, as an edit by hand would. Its restrictions and other keys stay. */
export const replaceServer: typeof addServer = async (config, name, written, output, { keepKeys } = {}) => {
  const secrets = await listKnownSecrets(config);
  await withStoreIfAny(config, (store) => syncServers(store, config, output));
  const { entry, keys } = separateKeys(config, name, written, secrets, keepKeys);
  let notes: readonly string[] = [];
  await editConfigFile(config.path, async (draft) => {
    const edited = retargetEntry(draft, requireSource(draft, name), entry);
    const variables = listVariables(config, new Map([...secrets, ...keys]));
    const verdict = checkEntry(name, requireSource(edited, name).value as Table, variables);
    if (verdict.kind === 'faulty')
      throw new OperatorError(`cannot change ${quote(name)}: ${verdict.problem}`, 2);
    notes = verdict.notes;
    await storeKeys(config, keys);
    return edited;
  });
  return { notes, moved: [...keys.keys()] };
};

function separateKeys(
  config: Config,
  name: string,
  written: Table,
  secrets: KnownSecrets,
  keepKeys = false,
): ReturnType<typeof extractKeys> {
  return keepKeys || !mayMoveKeys(config)
    ? { entry: written, keys: new Map() }
    : extractKeys(name, written, secrets);
}

function retargetEntry(draft: ConfigDraft, { name, path, value }: ServerSource, entry: Table): ConfigDraft {
  const has = (key: string) => findValue(value, [key]) !== undefined;
  const urlKey = URL_KEYS.find(has) ?? 'url';
  const originOf = (url: unknown) => URL.parse(String(url))?.origin;
  // The entry's headers and sign-in stay, and must not go to another host.
  if (
    entry.has('url') ? originOf(findValue(value, [urlKey])) !== originOf(entry.get('url')) : !has('command')
  ) {
    throw new OperatorError(
      `--replace changes a command to another, or a URL to another on the same origin. Edit ${quote(name)} in ${draft.path}, or remove it and add it again.`,
      2,
    );
  }
  let edited = has('args') && !entry.has('args') ? removeEntry(draft, [...path, 'args']) : draft;
  for (const [key, item] of entry) {
    if (isTable(item)) for (const pair of item) edited = setEntryKey(edited, [...path, key], ...pair);
    else edited = setEntryKey(edited, path, key === 'url' ? urlKey : key, item);
  }
  return edited;
}

/** Copies other programs' servers into the config in one save, and returns what became of each. */
export async function importServerEntries(
  config: Config,
  offers: readonly ImportCandidate[],
  output: Output,
  { keepKeys, dryRun }: ImportOptions = {},
): Promise<Map<ImportCandidate, ImportResult>> {
  if (!dryRun) await withStoreIfAny(config, (store) => syncServers(store, config, output));
  const secrets = new Map(await listKnownSecrets(config));
  const gateway = {
    origins: await findOwnOrigins(config),
    variables: listVariables(config, secrets),
    secrets,
    movesKeys: !keepKeys && mayMoveKeys(config),
    recordsOrigins: mayMoveKeys(config),
  };
  const holders = new Map<string, string>();
  for (const name of await listTunnelNames(config)) holders.set(name, 'a tunnel');
  for (const name of config.profiles.keys()) holders.set(name, 'a profile');
  const outcomes = new Map<ImportCandidate, ImportResult>();

  function importAll(original: ConfigDraft): ConfigDraft {
    let draft = original;
    for (const offer of offers) {
      const outcome = spareNames(draft, importCandidate({ original, draft }, offer, gateway), holders);
      outcomes.set(offer, outcome);
      draft = outcome.draft;
      for (const [name, value] of outcome.keys ?? []) secrets.set(name, value);
    }
    return draft;
  }

  if (dryRun) importAll(createDraft(config.path, config.exists ? readText(config.path) : ''));
  else
    await editConfigFile(config.path, async (original) => {
      const draft = importAll(original);
      await storeKeys(config, new Map([...outcomes.values()].flatMap(({ keys }) => [...(keys ?? [])])));
      return draft;
    });
  return outcomes;
}

export async function listTunnelNames(config: Config): Promise<ReadonlySet<string>> {
  const tunnels = await withStoreIfAny(config, ({ db }) => listTunnels(db));
  return new Set(tunnels?.map(({ name }) => name));
}

function listVariables({ path, dataDir }: Config, secrets: KnownSecrets): Variables {
  return {
    env: process.env,
    projectDir: projectDir(path),
    dataDir,
    findSecret: (name) =>
      secrets.has(name)
        ? { kind: 'unread' }
        : { kind: 'unset', problem: `needs the secret ${name}; run "gatehouse secrets set ${name}"` },
  };
}

/** Undoes an import that took a tunnel's or a profile's name, and with it that one's rules or URL. */
function spareNames(
  before: ConfigDraft,
  outcome: ImportResult,
  holders: ReadonlyMap<string, string>,
): ImportResult {
  const namesIn = ({ root, path }: ConfigDraft) => findAllSources(root, path).map(({ name }) => name);
  const present = new Set(namesIn(before));
  const taken = namesIn(outcome.draft).find((name) => holders.has(name) && !present.has(name));
  if (taken === undefined) return outcome;
  const summary = `skipped: ${holders.get(taken)} has the name ${quote(taken)}; add it under another with "gatehouse servers add"`;
  return { draft: before, isImported: false, summary };
}

/** The latest `serve` may have been given its addresses by flags, which only its record shows. */
async function findOwnOrigins(config: Config): Promise<string[]> {
  const { host, port, publicUrl, allowedHosts } = config;
  const serving = await withStoreIfAny(config, findServing);
  return [
    `http://localhost:${port}`,
    `http://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    ...(publicUrl ? [publicUrl] : []),
    ...allowedHosts.flatMap((name) => [`https://${name}`, `http://${name}`, `http://${name}:${port}`]),
    ...(serving ? [serving.origin, serving.listening] : []),
  ];
}
