import { expect, test } from 'vitest';
import { permits, tryParseRule } from '../../../src/access/grants/rules.js';
import { buildEntries } from '../../../src/gateway/catalog/entry-builder.js';
import { ExposedNames } from '../../../src/gateway/catalog/exposed-names.js';
import { diffDefinitions } from '../../../src/gateway/pins/definition-diff.js';
import { readPins, toPin } from '../../../src/gateway/pins/pins.js';
import { loadEntry } from '../../config/setup-folder.js';
import { READ_ONLY, tool } from './setup-pins.js';

function build(entry, accepted, current) {
  const toListing = (tools) => ({
    handshake: { protocolVersion: '2025-11-25', features: ['tools'] },
    tools: tools.map((one) => ({ definition: JSON.stringify(one), needs: { tool: [] } })),
    roles: {},
  });
  return buildEntries({
    source: { config: loadEntry({ command: 'x', prefix: '', ...entry }).server, upstream: {} },
    listing: toListing(current),
    names: { tool: new ExposedNames(), prompt: new ExposedNames() },
    pins: new Map(readPins(toListing(accepted)).map((pin) => [pin.tool, [pin]])),
    warn() {},
  });
}

const covers = (rule, item) => permits([tryParseRule(rule, ['notes'])], item);

test('a tool escapes no ask rule by being new or by changing its claim', () => {
  const { tools } = build(
    { pin: 'warn', ask: ['@writes'], roles: { mine: ['*'] } },
    [tool('same', READ_ONLY), tool('gains'), tool('drops', READ_ONLY)],
    [tool('same', READ_ONLY), tool('gains', READ_ONLY), tool('drops'), tool('fresh', READ_ONLY)],
  );

  expect([...tools.values()].map(({ asks, schemas }) => [asks, schemas.length])).toStrictEqual([
    [false, 1],
    [true, 2],
    [true, 2],
    [true, 1],
  ]);
  for (const { ownName, claimed } of tools.values())
    for (const rule of ['notes:read', 'notes:mine', `notes/${ownName}`])
      expect(covers(rule, claimed)).toBe(true);
});

test('a view goes with the accepted definition that names it', () => {
  const showing = (name, resourceUri) => tool(name, { ...READ_ONLY, _meta: { ui: { resourceUri } } });
  const lists = [
    [showing('chart', 'ui://old')],
    [showing('chart', 'ui://swapped'), showing('fresh', 'ui://new')],
  ] as const;
  const { resources } = build({ pin: 'warn' }, ...lists);
  const views = (rule) =>
    [...resources.values()].filter((view) => covers(rule, view)).map(({ ownName }) => ownName);

  expect([views('notes:read'), views('notes/*')]).toStrictEqual([['ui://old'], ['ui://old']]);
  expect(views('notes:all')).toStrictEqual(['ui://old', 'ui://swapped', 'ui://new']);
  expect([...build({}, ...lists).resources.keys()]).toStrictEqual(['ui://old']);
  expect(build({ pin: 'hold' }, ...lists).resources.size).toBe(0);
});

test.each([
  ['{"a":1,"b":{"c":[1,"x"],"d":{}}}', '{ "b" : {"d":{ }, "c":[1.0, "\\u0078"]}, "a":1 }', true],
  ['{"a":"x\\\\","b":"\\"}"}', '{"b":"\\"}","a":"x\\\\"}', true],
  ['{"a":[1,2]}', '{"a":[2,1]}', false],
  ['{"a":"x y"}', '{"a":"x  y"}', false],
  ['{"a":9007199254740992}', '{"a":9007199254740993}', false],
  ['{"a":"x"}', '{"a":"hidden","a":"x"}', false],
])('%s and %s are the same definition: %s', (one, other, isSame) => {
  expect(toPin('t', one).digest === toPin('t', other).digest).toBe(isSame);
});

test('a diff too large to search still has every changed line', () => {
  const list = (word) => JSON.stringify(Array.from({ length: 600 }, (_, index) => word + index));

  expect(
    diffDefinitions(list('a'), list('b')).filter(({ mark, text }) => mark === '+' && /b/.test(text)),
  ).toHaveLength(600);
});

test("atc's definitions are not pinned", () => {
  expect(loadEntry({ type: 'atc', pin: 'hold' }).server).toMatchObject({ kind: 'atc', pin: 'off' });
});
