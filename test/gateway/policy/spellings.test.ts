// These properties check what `allow` accepts against a real file system and real shells.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compileMatcher, Value } from '../../../src/gateway/policy/matchers.js';
import { createFolder } from '../../harness/gateway.js';

const SEED = 20_260_728;

/** Draws spellings, and keeps those that the matcher accepts. */
function listAccepted(matcher: object, spelling: fc.Arbitrary<string>, numRuns: number): string[] {
  const matches = compileMatcher(matcher);
  return [...new Set(fc.sample(spelling, { seed: SEED, numRuns }))].filter(
    (text) => matches(new Value(JSON.stringify(text), { isLocal: true, shares: () => true })) === true,
  );
}

test('no path that allow accepts leaves the folder', () => {
  // The folder is deep, so that no run of ".." below leaves the test's own.
  const root = createFolder();
  const base = join(root, 'p/'.repeat(8));
  const folders = ['in', 'in/sub', 'in/sub/deep', 'out', 'out/sub', 'inside'].map((name) => join(base, name));
  for (const folder of folders) mkdirSync(folder, { recursive: true });
  const links = {
    'in/exit': '../out/sub',
    'in/up': '..',
    'in/down': 'sub/deep',
    'in/chain': 'exit',
    'in/dangling': '../out/made',
    'in/loop': 'loop',
    'in/sub/exit': join(base, 'out'),
    'out/entry': '../in/sub/deep',
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(base, path));

  // Names that exist come up more often, since a path through a missing folder cannot be written to.
  const name = fc.constantFrom(
    ...'in in out sub sub deep inside new . .. .. .. '.split(' '),
    'exit',
    'up',
    'down',
    'chain',
    'loop',
    'entry',
  );
  const spelling = fc
    .tuple(
      fc.constantFrom('in', 'in/sub', 'out'),
      fc.array(name, { maxLength: 5 }),
      fc.constantFrom('/made', '/dangling'),
    )
    .map(([first, middle, last]) => base + [first, ...middle].join('/') + last);
  const accepted = listAccepted({ under: [join(base, 'in')] }, spelling, 6000);

  const above = Array.from({ length: 9 }, (_, depth) => join(root, 'p/'.repeat(depth)));
  const candidates = [...folders, ...above].flatMap((folder) =>
    ['made', 'dangling'].map((file) => join(folder, file)),
  );
  let written = 0;
  for (const path of accepted) {
    // A server hands the path to the system as it is, or drops its dot segments first.
    for (const reading of [path, resolve(path)]) {
      try {
        writeFileSync(reading, '');
      } catch {
        continue;
      }
      written++;
      const made = candidates.filter((file) => !file.endsWith('/in/dangling') && existsSync(file));
      expect(
        made.filter((file) => !file.startsWith(join(base, 'in/'))),
        path,
      ).toStrictEqual([]);
      for (const file of made) rmSync(file);
    }
  }
  expect(written).toBeGreaterThan(200);
});

const SHELLS = ['/bin/sh', '/bin/bash'].filter(existsSync);

test.each(SHELLS)('no command that allow accepts runs a second one in %s', (shell) => {
  const piece = fc.constantFrom(
    ...' \t\n\r;&|<>()$`\\\'"#!*?{},=~',
    'other',
    ' other ',
    '$(other)',
    '`other`',
    ';other',
    "$'",
    '${',
    '\\\\',
  );
  const bare = fc.array(piece, { minLength: 1, maxLength: 3 }).map((pieces) => pieces.join(''));
  const word = fc.tuple(fc.constantFrom('', "'", '"'), bare).map(([quote, text]) => quote + text + quote);
  const start = fc.constantFrom('tool run', 'tool run ', "t'oo'l \\run ", 'tool ', 'A=b tool run ');
  const spelling = fc
    .tuple(start, fc.array(word, { maxLength: 3 }))
    .map(([first, rest]) => first + rest.join(''));
  const accepted = listAccepted({ runs: ['tool run'] }, spelling, 20_000);
  expect(accepted.length).toBeGreaterThan(1000);

  // The shell has no programs to find. It reports its two functions, and any other command, on stderr.
  const cwd = createFolder();
  const script = 'tool() { echo "tool $1" >&2; }; other() { echo other >&2; }\n';
  const input = accepted
    .map((command) => `eval '${command.replaceAll("'", "'\\''")}'; echo end >&2\n`)
    .join('');
  const { stderr } = spawnSync(shell, [], {
    cwd,
    env: { PATH: cwd, HOME: cwd },
    input: script + input,
    encoding: 'utf8',
  });

  const reports = stderr.split('end\n');
  const strays = accepted.filter((_, index) => reports[index] !== 'tool run\n');
  expect(strays).toStrictEqual([]);
  expect(readdirSync(cwd)).toStrictEqual([]);
});
