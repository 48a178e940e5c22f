// JSON in every spelling that the grammar allows. JSON.stringify writes only one, and never repeats a key.
import fc from 'fast-check';
import { textOf } from './fuzz.js';

const IN_STRINGS = [
  ...'a,:{}[] é😀\u2028\x7f\ud800',
  ...['\\"', '\\\\', '\\/', '\\n', '\\b', '\\u0000', '\\uD83d', '\\",\\"id\\":2,'],
  'long enough to leave the path for short strings',
];
const SCALARS = '0 -0 7 -12 0.5 1e3 1E+2 2.50e-7 9007199254740993 1e999 true false null "12"'.split(' ');
const KEYS = String.raw`id \u0069d i\nd \"id ID method \u006dethod methods params result r\u0065sult a __proto__ 0`;

const spacing = fc.constantFrom('', '', '', ' ', '\t', '\n', '\r', ' \r\n ');
const spaced = (inner) => fc.tuple(spacing, inner, spacing).map((parts) => parts.join(''));
const string = textOf(IN_STRINGS, 5).map((text) => `"${text}"`);
const key = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(...KEYS.split(' ').map((name) => `"${name}"`)) },
  { weight: 1, arbitrary: string },
);

const listOf = (item, open, close) =>
  fc
    .tuple(fc.array(item, { maxLength: 4 }), spacing)
    .map(([items, gap]) => open + items.join(',') + gap + close);
const memberOf = (value) => fc.tuple(spaced(key), spaced(value)).map((pair) => pair.join(':'));

const grammar = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, fc.constantFrom(...SCALARS), string, tie('object'), tie('array')),
  object: listOf(memberOf(tie('value')), '{', '}'),
  array: listOf(spaced(tie('value')), '[', ']'),
}));

export const objectText = spaced(grammar.object);
export const arrayText = spaced(grammar.array);

const junk = fc.constantFrom(...'"\\,:{}[]0-+.eEut \n\f\v\x00\x1f\xa0\ufeff\u2028', '', '\\u12', '\\x');

/** The same texts after a few small edits, which leave some of them valid. */
export const damaged = (sound) =>
  fc
    .tuple(sound, fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(2), junk), { minLength: 1, maxLength: 2 }))
    .map(([text, edits]) =>
      edits.reduce((edited, [place, removed, inserted]) => {
        const at = place % (edited.length + 1);
        return edited.slice(0, at) + inserted + edited.slice(at + removed);
      }, text),
    );
