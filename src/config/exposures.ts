// This module finds the servers that were given a folder with the gateway's own files in it.

import { contains, followLinks, listAncestors } from '../platform/real-paths.js';
import { quote } from '../platform/text.js';
import type { Config, StdioServerConfig } from './config.js';
import { listArgumentPaths } from './named-paths.js';
import type { Environment } from './paths.js';

interface GuardedPath {
  readonly label: string;
  readonly path: string;
}

/**
 * Warns of servers that were pointed at the gateway's own files. A sandbox hides those, but not what lies beside them,
 * such as a shell's profile or the `.npmrc` of other servers.
 */
export function findExposures(config: Config): string[] {
  const guarded = [
    // A config that is not there yet counts too, because the next start would read it.
    { label: config.exists ? 'the config' : 'the place of the config', path: config.path },
    { label: 'the data folder', path: config.dataDir },
  ];
  return config.servers.flatMap((server) => {
    if (server.kind !== 'stdio') return [];
    const risk =
      server.sandbox === false
        ? 'A client that can write there can take over the gateway'
        : 'A sandbox hides that, but not the files around it, through which a client that can write may take over the gateway';
    return describeExposures(server, guarded, server.env).map(
      (exposure) =>
        `server ${quote(server.name)} ${exposure}. ${risk}; move it out, or give the server a narrower folder`,
    );
  });
}

export function describeExposures(
  server: StdioServerConfig,
  guarded: readonly GuardedPath[],
  env: Environment,
): string[] {
  return guarded.flatMap(({ label, path }) => {
    const folder = listArgumentPaths(server, env).find((candidate) => reaches(candidate, path));
    return folder === undefined ? [] : [`is given ${folder}, which contains ${label} (${path})`];
  });
}

// Replacing a link on the way to the target is as good as writing the target, so each step counts.
function reaches(folder: string, target: string): boolean {
  const real = followLinks(folder);
  return [target, ...listAncestors(target)].some((step) => contains(real, followLinks(step)));
}
