// `gatehouse servers import` copies the servers of other programs into the config.
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type ImportOptions, importServerEntries } from '../../admin/servers/adding.js';
import { isSameFile, listProjectFiles, listUserFiles } from '../../config/clients/files.js';
import { readImportCandidates } from '../../config/clients/import-candidates.js';
import type { Config } from '../../config/config.js';
import { describeAt, type Warn } from '../../config/faults.js';
import { expandHome, projectDir } from '../../config/paths.js';
import { STAND_IN } from '../../config/variables.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { sayMovedKeys } from '../support/moved-keys.js';
import { sayJSON } from '../support/print.js';

/** Copies the servers of one file, or of every known program's. Returns 1 if a file that it found cannot be read. */
export async function importServers(
  config: Config,
  options: ImportOptions & { json?: boolean },
  stdio: Output,
  named: string,
): Promise<number> {
  // With --json, stdout holds only the array.
  const output: Output = options.json ? { ...stdio, say: stdio.warn } : stdio;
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
  const unread: string[] = [];
  const found = files
    .flatMap((file) => {
      try {
        const onUnread: Warn = (path, problem) => unread.push(`${file}: ${describeAt(path, problem)}`);
        const isUserFile = userFiles.includes(file);
        return [
          {
            file,
            offers: readImportCandidates(file, {
              isUserFile,
              destination,
              env,
              cwd: process.cwd(),
              onUnread,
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
  for (const line of unread) output.say(line);
  if (found.length === 0) {
    const none = `Found no ${unread.length > 0 ? 'other ' : ''}servers in`;
    output.say(
      named
        ? `${none} ${files[0]}.`
        : `${none} the files of Claude, Cursor, VS Code, Gemini CLI, Codex, opencode, Zed or Windsurf. ` +
            'Name a file with "gatehouse servers import FILE".',
    );
    if (options.json) sayJSON(stdio, []);
    return exitCode;
  }

  const outcomes = await importServerEntries(
    config,
    found.flatMap(({ offers }) => offers),
    output,
    options,
  );
  if (options.json)
    sayJSON(
      stdio,
      [...outcomes].map(([{ name, file, project }, { isImported, servedAs, summary }]) => ({
        name,
        file,
        project,
        imported: isImported,
        servedAs,
        summary,
      })),
    );
  else
    for (const { file, offers } of found) {
      output.say(file);
      for (const offer of offers) {
        const origin = offer.project ? ` of ${offer.project}` : '';
        output.say(`  ${quote(offer.name)}${origin}: ${outcomes.get(offer)?.summary}`);
      }
    }
  const imported = [...outcomes.values()].filter(({ isImported }) => isImported).length;
  if (options.dryRun) {
    output.say(`Would import ${plural(imported, 'server')} into ${config.path}. Nothing was written.`);
    return exitCode;
  }
  output.say(`Imported ${plural(imported, 'server')} into ${config.path}.`);
  const moved = [...outcomes.values()].flatMap(({ keys }) => [...(keys?.keys() ?? [])]);
  sayMovedKeys(config, moved, output);
  if (moved.length > 0)
    output.say('The files above still hold them. Remove a server there once its client uses the gateway.');
  if (imported > 0) warnIfExposed(config, output);
  return exitCode;
}

function warnIfExposed(config: Config, output: Output): void {
  const isReadable = process.platform !== 'win32' && (statSync(config.path).mode & 0o044) !== 0;
  const secrets = config.reload().servers.flatMap((server) => ('secrets' in server && server.secrets) || []);
  if (isReadable && secrets.some((secret) => !secret.includes(STAND_IN)))
    output.warn(
      `warning: other users can read ${config.path}, which may now hold secrets; make it private with chmod 600`,
    );
}
