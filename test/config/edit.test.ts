import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addEntry, createDraft, removeEntry } from '../../src/config/edit/draft.js';
import { editConfigFile } from '../../src/config/edit/file-editor.js';
import { setupFolder } from './setup-folder.js';

const ENTRY = new Map([['command', 'x']]);
const addNew = (draft) => addEntry(draft, 'new', ENTRY);

const JSON_TEXT = `// Mine
{
\t"servers": {
\t\t// About a
\t\t"a": { "command": "a" }, // After a
\t\t// About b
\t\t"b": {
\t\t\t"command": "b"
\t\t} // After b
\t}
}
`;

const TOML_TEXT = `# Mine
[mcp_servers.a]
command = "a"
args = ["""
[mcp_servers.b]
"""]

# About b
[mcp_servers."b"]
command = "b"

[tui]
x = 1

[mcp_servers.b.env]
A = "1"
`;

test('it adds to JSON without disturbing the layout or the comments', () => {
  expect(addNew(createDraft('c.json', JSON_TEXT)).text).toBe(
    JSON_TEXT.replace('} // After b\n', '}, // After b\n\t\t"new": {\n\t\t\t"command": "x"\n\t\t}\n'),
  );
});

test('it removes from JSON only the entry and its comma', () => {
  expect(removeEntry(createDraft('c.json', JSON_TEXT), ['servers', 'b']).text).toBe(
    JSON_TEXT.replace('}, //', '} //').replace(/"b": \{[^}]*\} /, ''),
  );
});

test('it keeps every comment of JSON, however that is laid out', () => {
  const gap = fc.constantFrom('', ' ', '\n  ', '\r\n', '/* note, } */', ' // note, }\n');
  const layout = fc.tuple(
    fc.array(gap, { minLength: 16, maxLength: 16 }),
    fc.subarray(['a', 'b', 'c']),
    fc.boolean(),
  );
  const countNotes = (text: string) => text.split('note, }').length;

  fc.assert(
    fc.property(layout, ([gaps, names, hasTrailingComma]) => {
      const tokens = names
        .flatMap((name) => [`"${name}": {}`, ','])
        .slice(0, hasTrailingComma ? undefined : -1);
      const text = ['', '{', '"mcpServers"', ':', '{', ...tokens, '}', '}']
        .map((token, at) => token + gaps[at])
        .join('');
      const draft = createDraft('c.json', text);

      for (const edited of [addNew(draft), ...names.map((name) => removeEntry(draft, ['mcpServers', name]))])
        expect(countNotes(edited.text)).toBe(countNotes(text));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test.each(['', '// Only a comment', '{}', '{ "port": 1 }'])('it starts a section in %j', (text) => {
  expect(addNew(createDraft('c.json', text)).root.get('mcpServers')).toStrictEqual(new Map([['new', ENTRY]]));
});

test('it adds a table to TOML', () => {
  expect(addNew(createDraft('c.toml', TOML_TEXT)).text).toBe(
    `${TOML_TEXT}\n[mcp_servers.new]\ncommand = "x"\n`,
  );
});

test("it removes exactly a server's tables from TOML, wherever they are", () => {
  expect(removeEntry(createDraft('c.toml', TOML_TEXT), ['mcp_servers', 'b']).text).toBe(
    `${TOML_TEXT.slice(0, TOML_TEXT.indexOf('[mcp_servers."b"]'))}\n[tui]\nx = 1\n`,
  );
});

test.each([
  '[mcp_servers.a]\ncommand = "a"\n',
  '[mcp_servers]\na = { command = "a" }\n',
  'mcp_servers.a.command = "a"\n',
])('it leaves no blank file when the last server goes from %j', (text) => {
  expect(removeEntry(createDraft('c.toml', text), ['mcp_servers', 'a']).text).toBe('[mcp_servers]\n');
});

test('it leaves alone a file whose layout it cannot edit', async () => {
  const text = 'mcp_servers = { a = { command = "a" }, b = { command = "b" } }\n';
  const { dir } = setupFolder({ 'c.toml': text });
  const path = join(dir, 'c.toml');

  await expect(editConfigFile(path, addNew)).rejects.toThrow('add "new" by hand');
  await expect(editConfigFile(path, (draft) => removeEntry(draft, ['mcp_servers', 'a']))).rejects.toThrow(
    'remove "a" by hand',
  );
  expect(readFileSync(path, 'utf8')).toBe(text);
  expect(readdirSync(dir)).toStrictEqual(['c.toml']);
});

test.each([
  ['UTF-8', (text) => Buffer.from(text)],
  ['UTF-8 with a mark', (text) => Buffer.from(`\ufeff${text}`)],
  ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
  ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
])('it keeps %s, CRLF, the mode and a link', async (_, encode) => {
  const asSaved = (text: string) => encode(text.replace('Mine', 'Café').replaceAll('\n', '\r\n'));
  const { dir, path } = setupFolder({ 'real.json': asSaved(JSON_TEXT) });
  symlinkSync('real.json', path);
  chmodSync(path, 0o640);

  await editConfigFile(path, addNew);

  expect(readFileSync(join(dir, 'real.json'))).toStrictEqual(
    asSaved(addNew(createDraft(path, JSON_TEXT)).text),
  );
  expect(lstatSync(path).isSymbolicLink()).toBe(true);
  expect(statSync(path).mode & 0o777).toBe(0o640);
});

test('it creates the missing target of a link, private', async () => {
  const { dir, path } = setupFolder();
  symlinkSync('etc/real.json', path);

  await editConfigFile(path, addNew);

  expect(statSync(join(dir, 'etc/real.json')).mode & 0o777).toBe(0o600);
});
