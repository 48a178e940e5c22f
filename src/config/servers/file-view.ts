// This module says how far a server sees the same files and symbolic links as the gateway.
import { isLoopbackHost } from '../../platform/loopback.js';
import { contains, isInside, traceLinks } from '../../platform/real-paths.js';
import type { CommonServerConfig, SandboxConfig, StdioServerConfig } from '../config.js';
import { listArgumentPaths, listVariablePaths } from '../named-paths.js';
import { homeDir } from '../paths.js';

export interface FileView {
  readonly isLocal: boolean;
  /** Checks a path with no link on the way. Elsewhere a server may have links that the gateway cannot see. */
  shares(path: string): boolean;
}

const views = new WeakMap<CommonServerConfig, FileView>();

export function findFileView(config: CommonServerConfig): FileView {
  let view = views.get(config);
  if (!view) {
    const local = config as Partial<StdioServerConfig>;
    const isLocal =
      'url' in config
        ? isLoopbackHost(URL.parse(String(config.url))?.hostname ?? '')
        : 'command' in config || 'socket' in config;
    view = {
      isLocal,
      shares: local.sandbox ? matchShared(config as StdioServerConfig, local.sandbox) : () => true,
    };
    views.set(config, view);
  }
  return view;
}

/** A strict sandbox shares what its entry names or lists, and the way there. Its /tmp and /dev are its own. */
function matchShared(server: StdioServerConfig, { read, write }: SandboxConfig): FileView['shares'] {
  const { env } = process;
  const named = [...listArgumentPaths(server, env), ...listVariablePaths(server, env)];
  const shared = [...named.filter((path) => !contains(path, homeDir(env))), ...read, ...write]
    .map(traceLinks)
    .flatMap(({ real, links }) => [real, ...links.map(({ path }) => path)]);
  return (path) =>
    shared.some((place) =>
      place === '/' ? !/^\/(tmp|dev)\//.test(path) : isInside(place, path) || isInside(path, place),
    );
}
