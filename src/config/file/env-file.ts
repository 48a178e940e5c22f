// This module reads the file that a server's `envFile` names.
import { isDeepStrictEqual } from 'node:util';
import { parse } from 'dotenv';
import { ConfigFault } from '../faults.js';
import type { KeyPath } from '../table.js';
import type { Variables } from '../variables.js';
import { explainUnreadable, readText } from './text.js';

export function readEnvFile(file: string, path: KeyPath, variables: Variables): Map<string, string> {
  variables.onReadFile?.(file);
  let text: string;
  try {
    text = readText(file);
  } catch (error) {
    throw new ConfigFault(path, `${file} ${explainUnreadable(error)}`);
  }
  const env = parse(text);
  // dotenv skips a line that it cannot read, which may be the one that makes a server read-only.
  const lines = text.split(/\r\n?|\n/);
  const skipped = lines.findIndex(
    (line, index) =>
      !/^\s*(#|$)/.test(line) &&
      Object.keys(parse(line)).length === 0 &&
      isDeepStrictEqual(parse(lines.toSpliced(index, 1).join('\n')), env),
  );
  if (skipped !== -1)
    throw new ConfigFault(
      path,
      `line ${skipped + 1} of ${file} sets no variable; write it as NAME=value, or start it with #`,
    );
  return new Map(Object.entries(env));
}
