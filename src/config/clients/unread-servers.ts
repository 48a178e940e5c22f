// This module finds what looks like a server in a place from which no server is read.
import type { Warn } from '../faults.js';
import { findAllSources } from '../servers/sources.js';
import { URL_KEYS } from '../servers/translation.js';
import { isTable, type KeyPath, type Table } from '../table.js';

/** Editors have commands for language servers, formatters and hooks too, so only these keys lead to MCP servers. */
const ABOUT_MCP = /mcp|context.?(protocol|server)|^servers$/i;
/** Claude Code's rules name servers by their URLs. */
const RULE_LISTS = /^(allowed|denied)McpServers$/;

/** Names each such place, and none of its values. */
export function reportUnreadServers(root: Table, file: string, warn: Warn): void {
  const read = new Set(findAllSources(root, file).map(({ path }) => JSON.stringify(path)));

  function visit(value: unknown, path: KeyPath, isAboutMCP: boolean): void {
    if (!(isTable(value) || Array.isArray(value)) || read.has(JSON.stringify(path))) return;
    // A file may be nothing but a table of servers, or one server's entry.
    const isBare = read.size === 0 && path.length <= 1;
    if (path.length === 2 && path[0] === 'context_servers') {
      warn(path, 'was not read, because only a Zed extension can start it; add its command by hand');
    } else if ((isAboutMCP || isBare) && looksLikeServer(value)) {
      warn(path, 'looks like a server, but was not read; copy it under "mcpServers" in the config');
    } else {
      for (const [key, item] of value.entries()) {
        // The keys of `projects` are folders, which may have any name.
        const isHint = ABOUT_MCP.test(String(key)) && path.at(-1) !== 'projects';
        if (!RULE_LISTS.test(String(key))) visit(item, [...path, key], isAboutMCP || isHint);
      }
    }
  }

  // The names of secrets are the operator's, and each has a command.
  visit(new Map([...root].filter(([key]) => key !== 'secrets')), [], false);
}

function looksLikeServer(value: unknown): boolean {
  if (!isTable(value) || value.get('type') === 'command') return false;
  const isText = (item: unknown) => typeof item === 'string';
  return ['command', ...URL_KEYS].some((key) => [value.get(key)].flat().some(isText));
}
