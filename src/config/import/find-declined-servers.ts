import { basename, dirname } from 'node:path';
import type { Environment } from '../paths.js';
import { readConfigFile } from '../read-config-file.js';
import { findValue } from '../table.js';
import { findClaudeCodeFile } from './list-client-files.js';

/** The servers of a `.mcp.json` that were declined in Claude Code. The file is shared, so that is recorded elsewhere. */
export function findDeclinedServers(file: string, env: Environment): unknown[] {
  if (basename(file) !== '.mcp.json') return [];
  const root = readConfigFile(findClaudeCodeFile(env), { required: false });
  return ['disabledMcpjsonServers', 'disabledMcpServers'].flatMap(
    (list) => findValue(root, ['projects', dirname(file), list]) ?? [],
  );
}
