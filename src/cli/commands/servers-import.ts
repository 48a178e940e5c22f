// `gatehouse servers import` copies the servers of other programs into the config.
import { existsSync, realpathSync, statSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { resolve } from 'node:path';
import { listProjectFiles, listUserFiles } from '../../config/clients/files.js';
import { readImportCandidates } from '../../config/clients/import-candidates.js';
import { type ImportResult, importCandidate } from '../../config/clients/importer.js';
import type { Config } from '../../config/config.js';
import type { ConfigDraft } from '../../config/edit/draft.js';
import { editConfigFile } from '../../config/edit/file-editor.js';
import { expandHome, projectDir } from '../../config/paths.js';
import { findAllSources } from '../../config/servers/sources.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { listTunnelNames } from '../list-tunnel-names.js';
import { withInstallation } from '../support/installation.js';

/** Copies the servers of one file, or of every known program's. Returns 1 if a file that it found cannot be read. */
export async function importServers(
  config: Config,
  _options: object,
  output: Output,
  named: string,
): Promise<number> {
  const { env } = process;
  const userFiles = listUserFiles(env, process.platform);
  const files = named
    ? [resolve(expandHome(named, env))]
    : [...new Set([...userFiles, ...listProjectFiles(process.cwd())])].filter(
        (file) => existsSync(file) && !isSameFile(file, config.path),
      );
  if (files.some((file) => isSameFile(file, config.path)))
    throw new OperatorError(
      `${config.path} is the config itself; name another file, or another --config.`,
      2,
    );

  const destination = projectDir(config.path);
  let exitCode = 0;
  const found = files
    .flatMap((file) => {
      try {
        return [
          {
            file,
            offers: readImportCandidates(file, {
              isUserFile: userFiles.includes(file),
              destination,
              env,
              cwd: process.cwd(),
            }),
          },
        ];
      } catch (error) {
        if (named || !(error instanceof OperatorError)) throw error;
        output.warn(`skipped a file: ${error.message}`);
        exitCode = 1;
        return [];
      }
    })
    .filter(({ offers }) => offers.length > 0);
  if (found.length === 0) {
    output.say(
      named
        ? `Found no servers in ${files[0]}.`
        : 'Found no servers in the files of Claude Desktop, Claude Code, Cursor, VS Code, Gemini CLI or Codex. ' +
            'Name a file with "gatehouse servers import FILE".',
    );
    return exitCode;
  }

  const gateway = {
    origins: await findOwnOrigins(config, output),
    variables: { env, projectDir: destination, dataDir: config.dataDir },
  };
  const tunnels = await listTunnelNames(config);
  const lines: string[] = [];
  let imported = 0;
  await editConfigFile(config.path, (original) => {
    let draft = original;
    for (const { file, offers } of found) {
      lines.push(file);
      for (const offer of offers) {
        const outcome = spareTunnels(draft, importCandidate({ original, draft }, offer, gateway), tunnels);
        draft = outcome.draft;
        if (outcome.isImported) imported++;
        lines.push(
          `  ${quote(offer.name)}${offer.project ? ` of ${offer.project}` : ''}: ${outcome.summary}`,
        );
      }
    }
    return draft;
  });

  for (const line of lines) output.say(line);
  output.say(`Imported ${plural(imported, 'server')} into ${config.path}.`);
  if (imported > 0) warnIfExposed(config, output);
  return exitCode;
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

function isSameFile(one: string, other: string): boolean {
  return existsSync(one) && existsSync(other) && realpathSync(one) === realpathSync(other);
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

function warnIfExposed(config: Config, output: Output): void {
  const isReadable = process.platform !== 'win32' && (statSync(config.path).mode & 0o044) !== 0;
  if (isReadable && config.reload().servers.some((server) => 'secrets' in server && server.secrets?.length))
    output.warn(
      `warning: other users can read ${config.path}, which may now hold secrets; make it private with chmod 600`,
    );
}
