// This module reads a config file, in JSON or TOML, into tables.
import { extname } from 'node:path';
import { stripComments } from 'jsonc-parser';
import { codeOf, OperatorError } from '../../platform/operator-error.js';
import type { Table } from '../table.js';
import { parseJSON } from './json.js';
import { explainUnreadable, readText } from './text.js';
import { parseTOML } from './toml.js';

/** Returns undefined if the file is missing and need not be there. */
export function readConfigFile(
  path: string,
  options: { readonly required: boolean; readonly refuseBlank?: boolean },
): Table | undefined {
  let text: string;
  try {
    text = readText(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT' && !options.required) return undefined;
    throw new OperatorError(`${path} ${explainUnreadable(error)}`, 2);
  }
  // JSON that is cut short after its opening comments parses too.
  if (options.refuseBlank && (isTOML(path) ? text : stripComments(text)).trim() === '')
    throw new OperatorError(`${path} is empty; save it again with its content`, 2);
  return parseConfigText(text, path);
}

/** Reads one key of a file that may not parse. Returns undefined if the file may set it, but not legibly. */
export function salvageKey(path: string, key: string): Table | undefined {
  try {
    const text = isTOML(path) ? readText(path) : stripComments(readText(path));
    // `${dataDir}` is a variable, and sets nothing.
    const mentions = text.replaceAll(`{${key}}`, '').split(key).length - 1;
    // Of several, any may be a server's own.
    if (mentions !== 1) return mentions === 0 ? new Map() : undefined;
    const pattern = `(?:^|[{,])\\s*("?${key}"?\\s*[:=]\\s*(?:"(?:\\\\.|[^"\\\\])*"|'[^']*'))`;
    const pair = new RegExp(pattern, 'm').exec(text)?.[1];
    return pair ? parseConfigText(isTOML(path) ? pair : `{${pair}}`, path) : undefined;
  } catch {
    return undefined;
  }
}

export function parseConfigText(text: string, path: string): Table {
  if (text.trimStart().startsWith('```'))
    throw new OperatorError(`${path} starts with a Markdown fence; remove the \`\`\` lines`, 2);
  return isTOML(path) ? parseTOML(text, path) : parseJSON(text, path);
}

export function isTOML(path: string): boolean {
  return extname(path).toLowerCase() === '.toml';
}
