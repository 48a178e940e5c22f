import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createFolder } from '../../harness/gateway.js';
import { HAS_SANDBOX, scriptServer } from '../../harness/sandbox.js';
import { setupServers } from '../identities/setup-servers.js';
import { setupPolicy, tool } from './setup-policy.js';

interface Case {
  readonly when: object;
  readonly takes?: Parameters<typeof tool>[1][];
  /** Arguments are given as JSON text where their spelling matters. */
  readonly matches: (object | string)[];
  readonly differs: (object | string)[];
  readonly unjudged: (object | string)[];
}

const of = (...values: unknown[]) => values.map((value) => ({ value }));

/** Each case is tried under `allow` and under `deny`, which together tell the three findings apart. */
async function expectFindings(cases: Record<string, Case>) {
  const names = Object.keys(cases);
  const tools = names.flatMap((name) =>
    ['allow', 'deny'].map((verdict) => tool(`${verdict}_${name}`, ...(cases[name].takes ?? ['value']))),
  );
  const policy = names.flatMap((name) => [
    { tool: `allow_${name}`, when: cases[name].when, then: 'allow' },
    { tool: `allow_${name}`, then: 'deny' },
    ...(name === 'runs' ? [] : [{ tool: `deny_${name}`, when: cases[name].when, then: 'deny' }]),
  ]);
  const { client } = await setupPolicy(tools, { policy });
  async function runs(name: string, args: object | string) {
    const text = typeof args === 'string' ? args : JSON.stringify(args);
    const { result } = await client.send(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fx_${name}","arguments":${text}}}`,
    );
    expect(result.content[0].text).toMatch(/^(denied:|fixture ran)/);
    return !result.isError;
  }
  for (const name of names) {
    for (const finding of ['matches', 'differs', 'unjudged']) {
      for (const args of cases[name][finding]) {
        const label = `${name} ${finding} ${JSON.stringify(args).slice(0, 200)}`;
        expect.soft(await runs(`allow_${name}`, args), `allow: ${label}`).toBe(finding === 'matches');
        if (name !== 'runs')
          expect.soft(await runs(`deny_${name}`, args), `deny: ${label}`).toBe(finding === 'differs');
      }
    }
  }
  return runs;
}

test('a value that cannot be judged never matches allow and always matches deny', async () => {
  await expectFindings({
    equals: {
      when: { value: { equals: true } },
      matches: of(true, [true, true]),
      differs: of(false),
      unjudged: [{}, ...of('true', 1, null, {}, [], [[true]], [true, false], Array(1001).fill(true))],
    },
    oneOf: {
      when: { value: { oneOf: ['main', 7] } },
      matches: [...of('main', 7), '{"v\\u0061lue":"m\\u0061in"}', '{"value":7.0}'],
      differs: of('Main', 'main ', 8),
      unjudged: of(true, 'main\0x', 'main\ud800'),
    },
    glob: {
      when: { value: { glob: 'feature/*' } },
      matches: of('feature/a'),
      differs: of('main', 'x/feature/a'),
      unjudged: of(5),
    },
    range: {
      when: { value: { min: 1, max: 100 } },
      matches: [...of(1, 100, 100 / 3), '{"value":1e2}'],
      differs: of(0, 100.5, -1),
      unjudged: [...of('5'), '{"value":100.00000000000000000001}', '{"value":1e999}'],
    },
    host: {
      when: { value: { host: ['example.com', '*.cdn.example', '127.0.0.1:3000'] } },
      matches: of(
        'https://example.com',
        'HTTP://Example.COM.:8080/a@b?c',
        'https://a.b.cdn.example/',
        'http://127.0.0.1:3000',
      ),
      differs: of(
        'https://example.com.evil.example/',
        'https://notexample.com/',
        'https://www.example.com/',
        'https://cdn.example/',
        'http://127.0.0.1:3001/',
      ),
      unjudged: of(
        'example.com',
        'file://example.com/etc/passwd',
        'https://example.com@evil.example/',
        'https://evil.example@example.com/',
        'https://example.com\\@evil.example/',
        'https://example.com#@evil.example/',
        'https://exa\nmple.com/',
        'https://ex%61mple.com/',
        'https:example.com',
        'http://0x7f.1:3000/',
      ),
    },
    runs: {
      when: { value: { runs: ['git status', 'git commit -m'] } },
      matches: of(
        'git status',
        ' git  "status" -s *.md',
        "git commit -m 'a; $b `c` !'",
        'git commit -m "a | b"',
      ),
      differs: of('git', 'git statusx', 'git push', 'git -c x status', '"git status"', 'git statu*'),
      unjudged: of(
        ...[';', '&&', '|', '&', '>', '<', '\n', '\r', '#'].map((operator) => `git status ${operator} ls`),
        ...['$(ls)', '`ls`', '"$(ls)"', '"`ls`"', '<(ls)', '$HOME', "'open", '!!', '\\'].map(
          (word) => `git status ${word}`,
        ),
        'GIT_PAGER=ls git status',
        "git status 'a\\'' ; ls ; \\'",
        '',
      ),
    },
    twins: {
      when: { file_path: { equals: 'a' } },
      takes: ['file_path'],
      matches: [{ file_path: 'a', other: 'b' }],
      differs: [{ file_path: 'b' }],
      unjudged: [{ file_path: 'a', File_Path: 'b' }, { file_path: 'b', filePath: 'a' }, { FILE_PATH: 'a' }],
    },
    dotted: {
      when: { 'edits.mode': { equals: 'a' }, 'filter.name': { equals: 'x' } },
      takes: [['edits', { items: { properties: { mode: {} } } }], 'filter.name'],
      matches: [{ edits: [{ mode: 'a' }, { mode: 'a' }], 'filter.name': 'x' }],
      differs: [{ edits: { mode: 'b' }, 'filter.name': 'x' }, { 'filter.name': 'y' }],
      unjudged: [
        [{ mode: 'a' }, { mode: 'b' }],
        [{ mode: 'a' }, {}],
        { mode: 'a', MODE: 'b' },
        '{"mode":"a"}',
      ].map((edits) => ({ edits, 'filter.name': 'x' })),
    },
    defaults: {
      when: { value: { equals: 'safe' }, 'options.force': { equals: false } },
      takes: [
        ['value', { default: 'safe' }],
        ['options', { anyOf: [{ properties: { force: { default: false } } }] }],
      ],
      matches: [{}, { options: {} }],
      differs: [{ value: 'other' }, { options: { force: true } }],
      unjudged: [{ Value: 'other' }, { value: null }],
    },
  });
});

test('a call that leaves out an optional argument is allowed, unless its default is not', async () => {
  const when = { value: { max: 5, optional: true } };
  const { client } = await setupPolicy(
    [tool('a', 'value'), tool('b', ['value', { default: 9 }]), tool('c', 'value')],
    {
      policy: [
        { tool: 'c', when, then: 'deny' },
        { tool: 'c', then: 'allow' },
        { tool: '*', when, then: 'allow' },
        { tool: '*', then: 'deny' },
      ],
    },
  );
  expect(await client.attempt('fx_a')).toBe('ran');
  expect(await client.attempt('fx_a', { VALUE: 9 })).toBe('denied');
  expect(await client.attempt('fx_b')).toBe('denied');
  expect(await client.attempt('fx_c')).toBe('ran');
  expect(await client.attempt('fx_c', { value: 1 })).toBe('denied');
});

test('under resolves dot segments and symbolic links, also for a file that does not exist yet', async () => {
  const root = createFolder();
  for (const folder of ['in/sub', 'out/deep', 'in-too']) mkdirSync(join(root, folder), { recursive: true });
  const links = {
    alias: 'in',
    'in/within': 'sub',
    'in/exit': '../out/deep',
    'in/dangling': '../out/new',
    'in/loop': 'loop',
    'in/caf\u00e9': '../out',
    'out/entry': '../in/sub',
  };
  for (const [path, target] of Object.entries(links)) symlinkSync(target, join(root, path));
  const paths = (...list: string[]) => of(...list.map((path) => `${root}/${path}`));

  await expectFindings({
    under: {
      when: { value: { under: `${root}/alias/` } },
      matches: paths(
        'in',
        'in/',
        'in/new/a',
        'in//./sub/../a',
        'alias/a',
        'in/within/a',
        'out/entry/a',
        'in/\u00fc',
      ),
      differs: paths('', 'out/a', 'in-too/a', 'in/../out/a', 'in/new/../../a'),
      unjudged: [
        ...paths('in/exit/a', 'in/exit/../a', 'in/new/../exit/../a', 'in/dangling', 'in/loop', 'out/entry'),
        ...paths('IN/a', 'in/cafe\u0301/a', 'in/..\\a', 'in/%2e%2e/a', 'in/exit ', 'in/a\0'),
        ...of('in/a', '~/a', '', `file://${root}/in/a`),
      ],
    },
  });
});

test("a change of a rule's own link applies from the next call", async () => {
  const root = createFolder();
  symlinkSync('old', `${root}/current`);
  const policy = [{ tool: 'save', when: { path: { under: `${root}/current` } }, then: 'deny' }];
  const { client } = await setupPolicy([tool('save', 'path')], { policy });
  expect(await client.attempt('fx_save', { path: `${root}/new/a` })).toBe('ran');

  rmSync(`${root}/current`);
  symlinkSync('new', `${root}/current`);

  expect(await client.attempt('fx_save', { path: `${root}/new/a` })).toBe('denied');
});

test.skipIf(!HAS_SANDBOX)("a link in a strict sandbox's own /tmp does not get round under", async () => {
  const root = createFolder();
  mkdirSync(`${root}/private`);
  symlinkSync('/tmp/link', `${root}/hop`);
  const policy = [
    { tool: 'run', when: { path: { under: `${root}/private`, optional: true } }, then: 'deny' },
  ];
  const gateway = await setupServers({ fx: scriptServer({ args: [root], sandbox: true, policy }) });
  const client = await gateway.addClient({ allow: ['*'] });
  const attempt = (path) => client.attempt('fx_run', { code: '1', path });

  expect(await attempt(`${root}/a`)).toBe('ran');
  for (const path of ['/tmp/link/a', '/dev/shm/link/a', `${root}/hop/a`, `/tmp/link/../..${root}/a`])
    expect(await attempt(path), path).toBe('denied');
});
