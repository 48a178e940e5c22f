// This module rewrites the entries of opencode and Zed, whose shape differs from every other program's.
import { basename, dirname, isAbsolute, join } from 'node:path';
import { findValue, isTable, mapStrings, type Table } from '../table.js';

export const OPENCODE_FILES: readonly string[] = ['opencode.json', 'opencode.jsonc'];

export function isOpencodeFile(path: string, root: Table): boolean {
  const mcp = root.get('mcp');
  return (
    OPENCODE_FILES.includes(basename(path)) ||
    String(root.get('$schema')).includes('//opencode.ai/') ||
    (isTable(mcp) && [...mcp.values()].some(isOpencodeEntry))
  );
}

/** opencode 1 keeps its servers directly under `mcp`, where other programs keep settings. */
export function isOpencodeEntry(value: unknown): boolean {
  return typeof findValue(value, ['type']) === 'string' || typeof findValue(value, ['enabled']) === 'boolean';
}

export function translateOpencodeEntry(written: Table, file: string): Table {
  const { command, environment, timeout, ...rest } = Object.fromEntries(written);
  const [program, ...args] = Array.isArray(command) ? command : [command];
  const ours = {
    command: program,
    args: args.length > 0 ? args : undefined,
    env: environment,
    startupTimeoutMs: findValue(timeout, ['startup']),
    timeoutMs: isTable(timeout) ? timeout.get('execution') : timeout,
  };
  const given = Object.entries(ours).filter(([, value]) => value !== undefined);
  const braceVariables = (text: string) =>
    text.replace(/(?<!\$)\{(env|file):([^{}]+)\}/g, (_, scope: string, name: string) => {
      const isBesideFile = scope === 'file' && !isAbsolute(name) && !name.startsWith('~');
      return `\${${scope}:${isBesideFile ? join(dirname(file), name) : name}}`;
    });
  return new Map(
    [...Object.entries(rest), ...given].map(([key, value]) => [key, mapStrings(value, braceVariables)]),
  );
}

/** Zed once nested the program, its arguments and its variables under `command`. */
export function translateZedEntry(written: Table): Table {
  const command = written.get('command');
  if (!isTable(command)) return written;
  const nested = [...command].map(([key, value]) => [key === 'path' ? 'command' : key, value] as const);
  return new Map([...written, ...nested]);
}

/** The entry of a server that an extension provides has only that extension's settings. */
export function isZedExtension(value: unknown): boolean {
  return isTable(value) && !value.get('command') && !value.get('url');
}
