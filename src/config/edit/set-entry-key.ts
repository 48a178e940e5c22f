import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'smol-toml';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { isTOML } from '../read-config-file.js';
import { findValue } from '../table.js';
import { type ConfigDraft, createDraft, removeEntry } from './config-draft.js';
import { insertJSON } from './edit-json.js';

/** Sets one key of an entry, and leaves the rest of it and its comments as they are. */
export function setEntryKey(
  draft: ConfigDraft,
  entryPath: readonly string[],
  key: string,
  value: unknown,
): ConfigDraft {
  const path = [...entryPath, key];
  const rest = findValue(draft.root, path) === undefined ? draft : removeEntry(draft, path);
  const eol = /\r\n?|\n/.exec(rest.text)?.[0] ?? '\n';
  const texts = isTOML(draft.path)
    ? insertAfterEachHeader(rest.text, stringify({ [key]: value }).trim() + eol)
    : [insertJSON(rest.text, path, value, eol)];
  for (const text of texts) {
    try {
      const next = createDraft(draft.path, text);
      if (isDeepStrictEqual(findValue(next.root, path), value)) return next;
    } catch {
      // The table of that header has such a key already, so it is not the entry's.
    }
  }
  throw new OperatorError(
    `${draft.path} is laid out in a way that cannot be edited safely. It is unchanged; ` +
      `set "${key}" of ${quote(entryPath.at(-1) ?? '')} to ${JSON.stringify(value)} by hand`,
  );
}

function insertAfterEachHeader(text: string, line: string): string[] {
  return [...text.matchAll(/^[ \t]*\[.*\].*(?:\r\n?|\n)/gm)].map(({ index, 0: header }) => {
    const end = index + header.length;
    return text.slice(0, end) + line + text.slice(end);
  });
}
