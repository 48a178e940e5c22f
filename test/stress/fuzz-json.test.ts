import { deepStrictEqual as same } from 'node:assert';
import fc from 'fast-check';
import { visit } from 'jsonc-parser';
import { writeObject } from '../../src/mcp/raw-json.js';
import { JSONError, LENIENT, scanMessage, splitArray, splitObject } from '../../src/mcp/scan-json.js';
import { fuzz } from './fuzz.js';
import { arrayText, damaged, objectText } from './json-texts.js';

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const toValues = (members) => Object.fromEntries([...members].map(([key, raw]) => [key, JSON.parse(raw)]));

function parse(text, isWanted) {
  try {
    const value = JSON.parse(text);
    return isWanted(value) ? value : 'syntax';
  } catch {
    return 'syntax';
  }
}

/** Any other error is a fault, that of a value which the scanner passed and JSON.parse refuses included. */
function scan(read) {
  try {
    return read();
  } catch (error) {
    if (error instanceof JSONError) return error.kind;
    throw error;
  }
}

fuzz(
  'the scanner accepts the texts that JSON.parse accepts, and finds the same values',
  2000,
  fc.property(fc.oneof(objectText, damaged(objectText), damaged(objectText), damaged(arrayText)), (text) => {
    const object = parse(text, isObject);
    same(
      scan(() => toValues(splitObject(text))),
      object,
    );
    same(
      scan(() => toValues(scanMessage(text, LENIENT).envelope)),
      object,
    );
    same(
      scan(() => splitArray(text).map((raw) => JSON.parse(raw))),
      parse(text, Array.isArray),
    );
  }),
);

fuzz(
  "a message's body is written again as it came, but on one line",
  500,
  fc.property(objectText, fc.constantFrom('params', 'result', 'p\\u0061rams'), (text, key) => {
    const [method, decoy] =
      JSON.parse(`"${key}"`) === 'params' ? ['"method":"m",', 'result'] : ['', 'params'];
    const { envelope, body } = scanMessage(
      `{${method}"id":1,"${key}":${text},"${decoy}":{"params":{"a":1}}}`,
      LENIENT,
    );
    const written = writeObject(body);
    same(JSON.parse(written), JSON.parse(text));
    same(/[\r\n]/.test(written), false);
    same(envelope.get(JSON.parse(`"${key}"`)), text.trim().replace(/[\r\n]/g, ''));
  }),
);

/** The first rule that a valid text breaks, as an independent tokenizer sees it. */
function findBrokenRule(text, maxDepth) {
  const broken = [];
  const open = [];
  const enter = () => void (open.push(new Set()) > maxDepth && broken.push('depth'));
  const leave = () => void open.pop();
  visit(text, {
    onObjectBegin: enter,
    onArrayBegin: enter,
    onObjectEnd: leave,
    onArrayEnd: leave,
    onObjectProperty(key) {
      if (open.at(-1).has(key)) broken.push('duplicate');
      open.at(-1).add(key);
    },
  });
  return broken[0];
}

fuzz(
  'a repeated key is refused in any spelling and at any depth, and so is nesting past the limit',
  1000,
  fc.property(objectText, fc.integer({ min: 1, max: 6 }), (text, maxDepth) => {
    same(
      scan(() => void scanMessage(text, { maxDepth, uniqueKeys: true })),
      findBrokenRule(text, maxDepth),
    );
  }),
);
