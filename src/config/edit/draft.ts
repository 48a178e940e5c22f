// A draft is a config's text while it is edited. Each edit is parsed again, and refused unless it did what was meant.
import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'smol-toml';
import { OperatorError } from '../../platform/operator-error.js';
import { quote } from '../../platform/text.js';
import { isOpencodeFile } from '../clients/entry-formats.js';
import { isTOML, parseConfigText } from '../file/config-file.js';
import { findSources, SERVER_SECTIONS, type ServerSource } from '../servers/sources.js';
import { findValue, isTable, mapStrings, type Table, toPlain } from '../table.js';
import { insertJSON, removeJSON, renameJSON, sliceJSON } from './json.js';
import { insertTOML, removeTOML, renameTOML, sliceTOML } from './toml.js';

export interface ConfigDraft {
  readonly path: string;
  readonly text: string;
  readonly root: Table;
}

export function createDraft(path: string, text: string): ConfigDraft {
  return { path, text, root: parseConfigText(text, path) };
}

/** Adds a server to the section that the file already uses. */
export function addEntry(draft: ConfigDraft, name: string, entry: Table): ConfigDraft {
  if (isOpencodeFile(draft.path, draft.root)) {
    throw new OperatorError(
      `${draft.path} is opencode's, which refuses entries in our form. Add the server with "opencode mcp add", or use another --config.`,
    );
  }
  const section = SERVER_SECTIONS.map((keys) => keys.split('.')).find((keys) => findValue(draft.root, keys));
  const path = [...(section ?? [isTOML(draft.path) ? 'mcp_servers' : 'mcpServers']), name];
  return insertEntry(draft, path, entry);
}

export function insertEntry(
  draft: ConfigDraft,
  path: readonly string[],
  entry: unknown,
  written?: string,
): ConfigDraft {
  const insert = isTOML(draft.path) ? insertTOML : insertJSON;
  return applyEdit(draft, path, entry, () =>
    insert(draft.text, path, toPlain(entry), findLineEnd(draft.text), written),
  );
}

/** Puts an entry back as an earlier draft has it, with its comments. */
export function restoreEntry(draft: ConfigDraft, path: readonly string[], earlier: ConfigDraft): ConfigDraft {
  const slice = isTOML(draft.path) ? sliceTOML : sliceJSON;
  return insertEntry(draft, path, findValue(earlier.root, path), slice(earlier.text, path));
}

export function findSource(draft: ConfigDraft, name: string): ServerSource | undefined {
  return findSources(draft.root, draft.path, process.cwd()).find((source) => source.name === name);
}

export function requireSource(draft: ConfigDraft, name: string): ServerSource {
  const source = findSource(draft, name);
  if (!source) throw noSuchServer(draft.path, name);
  return source;
}

export function noSuchServer(configPath: string, name: string): OperatorError {
  return new OperatorError(
    `${configPath} has no server ${quote(name)}. "gatehouse check" shows those that it has.`,
  );
}

export function removeEntry(draft: ConfigDraft, path: readonly string[]): ConfigDraft {
  const remove = isTOML(draft.path) ? removeTOML : removeJSON;
  return applyEdit(draft, path, undefined, () => remove(draft.text, path, findLineEnd(draft.text)));
}

/** Changes an entry's key, and leaves it where it is with its comments. */
export function renameEntry(draft: ConfigDraft, path: readonly string[], name: string): ConfigDraft {
  const rename = isTOML(draft.path) ? renameTOML : renameJSON;
  const newPath = [...path.slice(0, -1), name];
  const entry = findValue(draft.root, path);
  const expected = { ...draft, root: without(draft.root, path) };
  return applyEdit(
    expected,
    newPath,
    entry,
    () => rename(draft.text, path, name),
    `rename ${quote(path.at(-1) ?? '')}`,
  );
}

/** Changes a string wherever a top-level section has it, and leaves the layout and the comments as they are. */
export function replaceText(draft: ConfigDraft, section: string, from: string, to: string): ConfigDraft {
  const expected = mapStrings(draft.root.get(section), (text) => (text === from ? to : text));
  const replace = (text: string, quoted: string) => text.replaceAll(quoted, () => JSON.stringify(to));
  const edit = () => [JSON.stringify(from), `'${from}'`].reduce(replace, draft.text);
  return applyEdit(draft, [section], expected, edit, `change ${quote(from)} to ${quote(to)}`);
}

/** Accepts the new text only if it says exactly what the old one did, apart from this one entry. */
function applyEdit(
  draft: ConfigDraft,
  path: readonly string[],
  entry: unknown,
  edit: () => string,
  task = `${entry ? 'add' : 'remove'} ${quote(path.at(-1) ?? '')}`,
): ConfigDraft {
  try {
    const next = createDraft(draft.path, edit());
    const isRestUnchanged = isDeepStrictEqual(without(next.root, path), without(draft.root, path));
    if (isRestUnchanged && isDeepStrictEqual(findValue(next.root, path), entry)) return next;
  } catch {
    // The message below is of more use than a fault in text that the operator never saw.
  }
  throw new OperatorError(
    `${draft.path} is laid out in a way that cannot be edited safely, such as with all its servers in one inline table. ` +
      `It is unchanged; ${task} by hand`,
  );
}

/** A table that is left empty goes too, since TOML has a section only for as long as it has an entry. */
function without(table: Table, [key = '', ...rest]: readonly string[]): Table {
  const copy = new Map(table);
  const child = table.get(key);
  const remainder = rest.length > 0 && isTable(child) ? without(child, rest) : undefined;
  if (remainder?.size) copy.set(key, remainder);
  else copy.delete(key);
  return copy;
}

function findLineEnd(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? '\n';
}

/** Sets one key of an entry, and leaves the rest of it and its comments as they are. */
export function setEntryKey(
  draft: ConfigDraft,
  entryPath: readonly string[],
  key: string,
  value: unknown,
): ConfigDraft {
  const path = [...entryPath, key];
  const rest = findValue(draft.root, path) === undefined ? draft : removeEntry(draft, path);
  const eol = findLineEnd(rest.text);
  const plain = toPlain(value);
  const texts = isTOML(draft.path)
    ? [
        ...insertAfterEachHeader(rest.text, stringify({ [key]: plain }).trim() + eol),
        insertTOML(rest.text, path, plain, eol),
      ]
    : [insertJSON(rest.text, path, plain, eol)];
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
      `set "${key}" of ${quote(entryPath.at(-1) ?? '')} to ${JSON.stringify(plain)} by hand`,
  );
}

function insertAfterEachHeader(text: string, line: string): string[] {
  return [...text.matchAll(/^[ \t]*\[.*\].*(?:\r\n?|\n)/gm)].map(({ index, 0: header }) => {
    const end = index + header.length;
    return text.slice(0, end) + line + text.slice(end);
  });
}
