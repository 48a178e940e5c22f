// This module reads the servers of another program's file as candidates for `servers import`.

import { basename } from 'node:path';
import { findLikelySpelling } from '../../platform/near-miss.js';
import { anchorPaths, startsFromWorkingFolder } from '../edit/relative-paths.js';
import { explainConfigFault, type Warn } from '../faults.js';
import { readConfigFile } from '../file/config-file.js';
import { type Environment, projectDir } from '../paths.js';
import { ENTRY } from '../schema/entry.js';
import { readInputDefaults } from '../servers/list.js';
import { addSharedDenials } from '../servers/sandbox.js';
import { findAllSources, listProjectFolders, type ServerSource } from '../servers/sources.js';
import { isTable, mapStrings, type Table, toSortedJSON } from '../table.js';
import { holdsRestriction } from '../unknown-keys.js';
import { listProjectFiles } from './files.js';
import { addRestrictions, createRuleReader } from './restrictions.js';
import { takesFoldersFromRoots } from './roots.js';
import { reportUnreadServers } from './unread-servers.js';

/** A candidate is a server of another program's file, rewritten so that it means the same in the gateway's config. */
export interface ImportCandidate {
  readonly name: string;
  readonly file: string;
  /** These keys lead to it in its file. */
  readonly path: readonly string[];
  /** It names paths in whichever project its client has open. */
  readonly followsProject: boolean;
  /** There is no entry if what is written there is not an object. */
  readonly entry: Table | undefined;
  /** This is the folder of its project, if the file holds several. */
  readonly project: string | undefined;
  readonly notes: readonly string[];
}

interface CandidateOptions {
  /** A user's file applies in whichever project is open. */
  readonly isUserFile: boolean;
  /** This is the project folder of the config that takes the servers. */
  readonly destination: string;
  readonly env: Environment;
  readonly cwd: string;
  /** This is called for each place that looks like a server and was not read. */
  readonly onUnread?: Warn;
}

const WORKSPACE = /(?<!\$)\$\{workspace(?:Folder|Root)(Basename)?\}/g;
const INPUT = /(?<!\$)\$\{input:([^:}]+)\}/g;

/** Throws an OperatorError if the file cannot be read. */
export function readImportCandidates(file: string, options: CandidateOptions): ImportCandidate[] {
  const root = readConfigFile(file, { required: true }) ?? new Map();
  const inputDefaults = readInputDefaults(root);
  const readRestrictions = createRuleReader({ file, root }, options.env);
  const isProjectFile = !options.isUserFile && listProjectFiles(projectDir(file)).includes(file);

  function toCandidate(source: ServerSource): ImportCandidate {
    const { name, value, path, projectDir: folder } = source;
    const project = source.path[0] === 'projects' ? folder : undefined;
    if (!isTable(value))
      return { name, file, path, followsProject: false, entry: undefined, project, notes: [] };
    const hasWorkspace = project !== undefined || !options.isUserFile;
    const moves = folder !== options.destination;
    const notes = new Set<string>();

    function rewrite(text: string): string {
      return text
        .replace(INPUT, (reference, id: string) => {
          const fallback = inputDefaults.get(id);
          return fallback === undefined ? reference : `\${input:${id}:-${fallback}}`;
        })
        .replace(WORKSPACE, (reference, isName: string | undefined) => {
          // Putting the home folder in its place could hand a server far more than any project did.
          if (!hasWorkspace) notes.add(`${reference} now means the config's folder`);
          if (!hasWorkspace || !moves) return reference;
          return isName ? basename(folder) : folder;
        });
    }

    // One entry is to serve every project, so it takes the rules of each in which the server was used.
    const restrictions = readRestrictions(
      source,
      hasWorkspace ? [folder] : [options.cwd, ...listProjectFolders(root)],
    );
    const others = restrictions.files.filter((other) => other !== file);
    if (others.length > 0) notes.add(`with the restrictions of ${others.join(' and ')}`);
    const understood = [...addSharedDenials(value, root)].filter(isUnderstood);
    const entry = new Map(
      addRestrictions(
        new Map(understood.map(([key, item]) => [key, mapStrings(item, rewrite)])),
        restrictions,
      ),
    );
    if (source.excludedBy || restrictions.deniedBy || restrictions.switchedOffBy) entry.set('disabled', true);
    if (!entry.has('isolation') && takesFoldersFromRoots(value, hasWorkspace)) {
      entry.set('isolation', 'project');
      notes.add('with "isolation": "project", so each client chooses its folders by its roots');
    }
    const alwaysRunsThere = isProjectFile || project !== undefined;
    return {
      name,
      file,
      path,
      followsProject:
        !hasWorkspace && (toSortedJSON(value).search(WORKSPACE) >= 0 || startsFromWorkingFolder(value)),
      entry: moves ? anchorPaths(entry, folder, { alwaysRunsThere }) : entry,
      project,
      notes: [...notes],
    };
  }

  try {
    if (options.onUnread) reportUnreadServers(root, file, options.onUnread);
    return findAllSources(root, file).map(toCandidate);
  } catch (error) {
    throw explainConfigFault(error, file);
  }
}

// A key such as `autoApprove` would seem to work here. A misspelling or a restriction stays, to be reported.
function isUnderstood([key, value]: readonly [string, unknown]): boolean {
  const known = Object.keys(ENTRY);
  return value !== null && (findLikelySpelling(key, known) !== undefined || holdsRestriction(key, value));
}
