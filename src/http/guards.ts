// This module reads the headers that decide whether a request may go on: Host, Origin and Authorization.
import type { Config } from '../config/config.js';
import { isLoopbackHost } from '../platform/loopback.js';
import type { Site } from './site.js';

export interface Guards {
  /** This stops DNS rebinding: a page on a stranger's name must not reach us under that name. */
  isAllowedHost(host: string | undefined): boolean;
  /** Only the MCP route goes by this. The dashboard allows no origin but its own. */
  isAllowedOrigin(origin: string): boolean;
}

const HOSTED_CLIENTS = ['https://claude.ai', 'https://chatgpt.com'];
const HOST = /^(\[[0-9a-f:.]+\]|[a-z0-9._-]+)(?::\d{1,5})?$/;

export function createGuards(site: Site, config: Pick<Config, 'allowedHosts' | 'allowedOrigins'>): Guards {
  // A name without a port matches on any, since a proxy may add or drop one.
  const hosts = new Set([new URL(site.origin).hostname, ...config.allowedHosts]);
  const origins = new Set([site.origin, ...HOSTED_CLIENTS, ...config.allowedOrigins]);

  return {
    isAllowedHost(header) {
      const host = header?.toLowerCase() ?? '';
      const name = HOST.exec(host)?.[1];
      return name !== undefined && (isLoopbackHost(name) || hosts.has(name) || hosts.has(host));
    },
    isAllowedOrigin(origin) {
      if (origins.has(origin)) return true;
      const url = URL.parse(origin);
      return url?.origin === origin && url.protocol.startsWith('http') && isLoopbackHost(url.hostname);
    },
  };
}

export function findBearerToken(authorization: string | undefined): string | undefined {
  return authorization === undefined ? undefined : /^Bearer +(\S+)$/i.exec(authorization)?.[1];
}
