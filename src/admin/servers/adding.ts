// This module adds servers to the config, one at a time or from other programs' files. None may take a tunnel's name.
import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import type { ImportCandidate } from '../../config/clients/import-candidates.js';
import { type ImportResult, importCandidate } from '../../config/clients/importer.js';
import type { Config } from '../../config/config.js';
import { addEntry, type ConfigDraft } from '../../config/edit/draft.js';
import { checkEntry } from '../../config/edit/entry-check.js';
import { editConfigFile } from '../../config/edit/file-editor.js';
import { projectDir } from '../../config/paths.js';
import { findAllSources, findSources } from '../../config/servers/sources.js';
import type { Table } from '../../config/table.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { withInstallation, withStoreIfAny } from '../installation.js';
import { syncServers } from './identity-sync.js';
import { listTunnels } from './tunnels.js';

/** Adds an entry to the config, and returns the warnings about it. */
export async function addServer(
  config: Config,
  name: string,
  entry: Table,
  output: Output,
): Promise<readonly string[]> {
  const verdict = checkEntry(name, entry, listVariables(config));
  if (verdict.kind === 'faulty') throw new OperatorError(`cannot add ${quote(name)}: ${verdict.problem}`, 2);
  if ((await listTunnelNames(config)).has(name)) {
    throw new OperatorError(
      `there is already a tunnel ${quote(name)}; choose another name, or run "gatehouse tunnels revoke ${name}" first.`,
    );
  }
  // Without this, an entry that was deleted by hand and one that is added under its name would pass for an edit.
  await withStoreIfAny(config, (store) => syncServers(store, config, output));
  await editConfigFile(config.path, (draft) => {
    if (findSources(draft.root, config.path, process.cwd()).some((source) => source.name === name))
      throw new OperatorError(
        `${config.path} already has a server ${quote(name)}; choose another name, or remove that one first.`,
      );
    return addEntry(draft, name, entry);
  });
  return verdict.notes;
}

/** Copies other programs' servers into the config in one save, and returns what became of each. */
export async function importServerEntries(
  config: Config,
  offers: readonly ImportCandidate[],
  output: Output,
): Promise<Map<ImportCandidate, ImportResult>> {
  const gateway = { origins: await findOwnOrigins(config, output), variables: listVariables(config) };
  const tunnels = await listTunnelNames(config);
  const outcomes = new Map<ImportCandidate, ImportResult>();
  await editConfigFile(config.path, (original) => {
    let draft = original;
    for (const offer of offers) {
      const outcome = spareTunnels(draft, importCandidate({ original, draft }, offer, gateway), tunnels);
      outcomes.set(offer, outcome);
      draft = outcome.draft;
    }
    return draft;
  });
  return outcomes;
}

export async function listTunnelNames(config: Config): Promise<ReadonlySet<string>> {
  const tunnels = await withStoreIfAny(config, ({ db }) => listTunnels(db));
  return new Set(tunnels?.map(({ name }) => name));
}

function listVariables({ path, dataDir }: Config) {
  return {
    env: process.env,
    projectDir: projectDir(path),
    dataDir,
    findSecret: () => ({ kind: 'unread' }) as const,
  };
}

/** Undoes an import that took a tunnel's name, and with it the rules that name that tunnel. */
function spareTunnels(
  before: ConfigDraft,
  outcome: ImportResult,
  tunnels: ReadonlySet<string>,
): ImportResult {
  const namesIn = ({ root, path }: ConfigDraft) => findAllSources(root, path).map(({ name }) => name);
  const present = new Set(namesIn(before));
  const taken = namesIn(outcome.draft).find((name) => tunnels.has(name) && !present.has(name));
  if (taken === undefined) return outcome;
  const summary = `skipped: a tunnel has the name ${quote(taken)}; add it under another with "gatehouse servers add"`;
  return { draft: before, isImported: false, summary };
}

/** The latest `serve` may have been given its addresses by flags, which only its record shows. */
async function findOwnOrigins(config: Config, output: Output): Promise<string[]> {
  const { host, port, publicUrl, allowedHosts, dataDir } = config;
  const serving = existsSync(dataDir)
    ? await withInstallation(config, output, async (found) => found.serving)
    : undefined;
  return [
    `http://localhost:${port}`,
    `http://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    ...(publicUrl ? [publicUrl] : []),
    ...allowedHosts.flatMap((name) => [`https://${name}`, `http://${name}`, `http://${name}:${port}`]),
    ...(serving ? [serving.origin, serving.listening] : []),
  ];
}
