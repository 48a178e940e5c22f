import { deepStrictEqual as same } from 'node:assert';
import fc from 'fast-check';
import { formatRule, permits, tryParseRule } from '../../src/access/grants/rules.js';
import { escapeGlob, matchesGlob } from '../../src/platform/glob.js';
import { createKeyring } from '../../src/store/keyring.js';
import { fuzz, textOf } from './fuzz.js';

const word = textOf([...'aab*?\\😀\n'], 5);

function toRegExp(glob) {
  const source = glob.replace(/\\?./gsu, (token) => {
    const literal = [...token].at(-1).codePointAt(0).toString(16);
    return { '*': '.*', '?': '.' }[token] ?? `\\u{${literal}}`;
  });
  return new RegExp(`^${source}$`, 'su');
}

fuzz(
  'a glob matches what the same regular expression matches',
  3000,
  fc.property(word, word, (glob, name) => same(matchesGlob(glob, name), toRegExp(glob).test(name))),
);

fuzz(
  'an escaped name matches itself and nothing else',
  2000,
  fc.property(word, word, (name, other) => {
    same(matchesGlob(escapeGlob(name), name), true);
    same(matchesGlob(escapeGlob(name), other), name === other);
  }),
);

const name = textOf([...'aab:/*'], 3).filter(Boolean);

/** The config refuses a server named "*", which in a rule stands for every server. */
const serverName = name.filter((text) => text !== '*');

fuzz(
  'a rule is read back as it was written, and permits nothing of another server',
  1000,
  fc.property(serverName, name, name, fc.boolean(), (server, other, part, isRole) => {
    const rule = isRole
      ? { kind: 'role', server, role: part }
      : { kind: 'glob', server, glob: escapeGlob(part) };
    same(tryParseRule(formatRule(rule), [server]), rule);
    const item = { toolNames: [part], roles: new Set([part]) };
    same(permits([rule], { ...item, server }), true);
    same(permits([rule], { ...item, server: other }), other === server);
    same(permits([rule], { server, toolNames: [other], roles: new Set([other]) }), other === part);
  }),
);

fuzz(
  'any text is refused as a rule or read without loss, and only a lone star is everything',
  2000,
  fc.property(textOf([...'ab:/* '], 6), fc.array(name, { maxLength: 4 }), (text, servers) => {
    const rule = tryParseRule(text, servers);
    same(rule?.kind === 'everything', text === '*');
    if (!rule) return;
    same(formatRule(rule), text);
    same(Object.values(rule).includes(''), false);
    same(tryParseRule(text, servers.toReversed()), rule);
  }),
);

const keyring = createKeyring('one secret');
const sealer = keyring.sealer('session');
const strangers = [keyring.sealer('request-state'), createKeyring('another secret').sealer('session')];
const anyText = fc.string({ unit: 'binary' });

fuzz(
  'a seal opens to its text, and only under its own secret and purpose',
  300,
  fc.property(anyText, (text) => {
    const sealed = sealer.seal(text);
    same(
      [sealer, ...strangers].map(({ open }) => open(sealed)),
      [text, undefined, undefined],
    );
  }),
);

fuzz(
  'a seal that is changed in any way stays shut',
  500,
  fc.property(
    anyText,
    fc.noBias(fc.nat()),
    fc.constantFrom(0, 1, 4, 1000),
    textOf([...'ABQw-_+/= \n\0é'], 4),
    (text, place, removed, inserted) => {
      const sealed = sealer.seal(text);
      const at = place % (sealed.length + 1);
      const changed = sealed.slice(0, at) + inserted + sealed.slice(at + removed);
      same(sealer.open(changed), changed === sealed ? text : undefined);
    },
  ),
);
