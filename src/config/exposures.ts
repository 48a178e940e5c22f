// This module finds the servers that were given a folder with the gateway's own files in it.
import { realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { quote } from '../platform/text.js';
import type { Config, StdioServerConfig } from './config.js';
import { expandHome } from './paths.js';

/** Warns of servers that were pointed at the gateway's own files: whoever can write those is the owner. */
export function findExposures(config: Config): string[] {
  const guarded = [
    // A config that is not there yet counts too, because the next start would read it.
    { label: config.exists ? 'the config' : 'the place of the config', path: config.path },
    { label: 'the data folder', path: config.dataDir },
  ];
  return config.servers.flatMap((server) => {
    if (server.kind !== 'stdio') return [];
    const folders = findNamedPaths(server);
    return guarded.flatMap(({ label, path }) => {
      const folder = folders.find((candidate) => reaches(candidate, path));
      if (folder === undefined) return [];
      return [
        `server ${quote(server.name)} is given ${folder}, which contains ${label} (${path}). ` +
          'A client that can write there can take over the gateway; move it out, or give the server a narrower folder',
      ];
    });
  });
}

function findNamedPaths(server: StdioServerConfig): string[] {
  // A path may be part of an argument, as in `--root=/srv`, `/srv:/data` or `type=bind,src=/srv`.
  const words = server.args.flatMap((arg) => [arg, arg.replace(/^[^=]*=/, ''), ...arg.split(/[=,:]/)]);
  const paths = words.filter(Boolean).map((word) => resolve(server.cwd, expandHome(word, server.env)));
  return server.cwdIsExplicit ? [server.cwd, ...paths] : paths;
}

// Replacing a link on the way to the target is as good as writing the target, so each step counts.
function reaches(folder: string, target: string): boolean {
  const real = followLinks(folder);
  if (contains(real, followLinks(target))) return true;
  for (let step = target; step !== dirname(step); step = dirname(step)) {
    if (contains(real, followLinks(dirname(step)))) return true;
  }
  return false;
}

function contains(folder: string, path: string): boolean {
  const route = relative(folder, path);
  return route.split(sep)[0] !== '..' && !isAbsolute(route);
}

/** Follows links as far as the path exists: the data folder is not there before the first start. */
function followLinks(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return path === dirname(path) ? path : join(followLinks(dirname(path)), basename(path));
  }
}
