// This module finds a person's clients, and decides which of their servers `gatehouse setup` may take over.
import { accessSync, constants, existsSync, realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import { type ClientProgram, isSameFile, listClientPrograms } from '../../config/clients/files.js';
import { type ImportCandidate, readImportCandidates } from '../../config/clients/import-candidates.js';
import { isOff } from '../../config/clients/importer.js';
import type { Config } from '../../config/config.js';
import { describeAt, type Warn } from '../../config/faults.js';
import { readConfigFile } from '../../config/file/config-file.js';
import { type Environment, projectDir } from '../../config/paths.js';
import type { Table } from '../../config/table.js';
import { codeOf, OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';

/** This is one of a client's own files, as it was when the plan was made. */
export interface ClientFile {
  readonly client: ClientProgram;
  readonly file: string;
  readonly root: Table | undefined;
  /** These servers are to be imported. */
  readonly offers: readonly ImportCandidate[];
  /** Each line names something that stays in the client, and says why. */
  readonly staying: readonly string[];
}

/** Projects' files are not read: they are shared, and a clone's may name commands that the person never approved. */
export function findClientFiles(
  config: Config,
  env: Environment,
): { found: ClientFile[]; problems: string[] } {
  const problems: string[] = [];
  const found = listClientPrograms(env, process.platform).flatMap((client) => {
    const files = [...new Set(client.files)].filter(
      (file) => existsSync(file) && !isSameFile(file, config.path),
    );
    const read = files.flatMap((file) => {
      try {
        return [readClientFile(client, file, config, env)];
      } catch (error) {
        if (!(error instanceof OperatorError)) throw error;
        problems.push(`Skipped ${file}: ${error.message}`);
        return [];
      }
    });
    const withServers = read.filter(({ offers, staying }) => offers.length + staying.length > 0);
    // A client that has no servers yet can still be offered the gateway's, since it must ask for consent.
    return withServers.length > 0
      ? withServers
      : read.filter(({ file }) => client.buildEntry && file === client.files[0]);
  });
  return { found, problems };
}

function readClientFile(client: ClientProgram, file: string, config: Config, env: Environment): ClientFile {
  const root = readConfigFile(file, { required: true });
  const staying: string[] = [];
  const onUnread: Warn = (path, problem) => staying.push(describeAt(path, problem));
  const destination = projectDir(config.path);
  const candidates = readImportCandidates(file, {
    isUserFile: true,
    destination,
    env,
    cwd: process.cwd(),
    onUnread,
  });
  const offers = candidates.filter((candidate) => {
    const reason = findReasonToStay(candidate, client);
    if (reason) staying.push(`${quote(candidate.name)}: stays, because ${reason}`);
    return !reason;
  });
  if (offers.length > 0) requireWritable(file);
  return { client, file, root, offers, staying };
}

function findReasonToStay(
  { entry, followsProject }: ImportCandidate,
  client: ClientProgram,
): string | undefined {
  if (entry && isOff(entry)) return 'it is switched off';
  // The one client that can only start commands, Claude Desktop, has no projects.
  if (followsProject && client.buildEntry)
    return 'its paths depend on the project that is open; write them out in full to move it';
  return undefined;
}

function requireWritable(file: string): void {
  try {
    for (const path of [file, dirname(realpathSync(file))]) accessSync(path, constants.W_OK);
  } catch (error) {
    throw new OperatorError(`it cannot be written (${codeOf(error)}); make the file and its folder writable`);
  }
}
