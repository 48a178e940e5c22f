// OpenAPI's styles for writing a value into a path, query, header or form.
import { type RawJSON, readString } from '../../../mcp/raw-json.js';
import { splitArray, splitObject } from '../../../mcp/scan-json.js';
import { quote } from '../../../platform/text.js';
import type { Serialization, Style } from '../operation.js';
import { BadArgument } from './arguments.js';

/** A parameter or a field of a body. */
export type Slot = Serialization & { readonly name: string; readonly argument: string };

/** A name as it is, and a value that is encoded already. */
export interface Pair {
  readonly name: string;
  readonly value: string;
  /** The name is a key of an exploded object, so the caller chose it. */
  readonly isChosen?: boolean;
}

type Encode = (text: string) => string;

const DELIMITERS: Partial<Record<Style, string>> = {
  spaceDelimited: ' ',
  pipeDelimited: '|',
  tabDelimited: '\t',
};
/** What `allowReserved` lets through: all but `&`, `;`, `#` and `+`, which would end the value or change it. */
const HARMLESS_RESERVED = /%(?:2[14789ACF]|3[ADF]|40|5[BD])/g;

/** Percent-encodes all but the unreserved characters. */
export function encode(text: string): string {
  return encodeURIComponent(Buffer.from(text).toString()).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** A string's characters, a number's digits without rounding, and JSON for what is nested. */
export function toText(value: RawJSON): string {
  if (value === 'null') return '';
  // JSON Schema takes 5.0 and 1e3 for integers, and few servers do.
  if (/^-?\d+(\.0+)?([eE]\+?\d+)?$/.test(value) && Number.isSafeInteger(Number(value)))
    return String(Number(value));
  return readString(value) ?? value;
}

export function toContent(contentType: string, value: RawJSON): string {
  return /json/i.test(contentType) ? value : toText(value);
}

/** The `simple`, `label` and `matrix` styles, for a path or a header. */
export function writeInline(slot: Slot, value: RawJSON, write: Encode): string {
  if (slot.contentType) return write(toContent(slot.contentType, value));
  const { style, explode } = slot;
  const items =
    value[0] === '{'
      ? listMembers(value).map(([key, held]) => `${write(key)}${explode ? '=' : ','}${write(toText(held))}`)
      : listItems(value).map((item) => write(toText(item)));
  if (style === 'label') return `.${items.join(explode ? '.' : ',')}`;
  if (style !== 'matrix') return items.join(DELIMITERS[style] ? write(DELIMITERS[style]) : ',');
  if (explode && value[0] === '{') return items.map((item) => `;${item}`).join('');
  return (explode ? items : [items.join(',')])
    .map((item) => `;${write(slot.name)}${item && '='}${item}`)
    .join('');
}

/** The styles of a query, a cookie or a form. */
export function writePairs(slot: Slot, value: RawJSON): Pair[] {
  if (value === 'null') return [];
  const { name, style, explode } = slot;
  const write: Encode = slot.allowReserved ? encodeButReserved : encode;
  if (slot.contentType) return [{ name, value: encode(toContent(slot.contentType, value)) }];
  if (style === 'deepObject') return writeDeep(name, value, write);
  if (value[0] !== '{' && value[0] !== '[') return [{ name, value: write(toText(value)) }];
  if (explode && value[0] === '{')
    return listMembers(value).flatMap(([key, held]) =>
      listItems(held).map((item) => ({ name: key, value: write(toText(item)), isChosen: true })),
    );
  const texts =
    value[0] === '{'
      ? listMembers(value).flatMap(([key, held]) => [key, toText(held)])
      : listItems(value).map(toText);
  if (explode) return texts.map((text) => ({ name, value: write(text) }));
  const delimiter = DELIMITERS[style];
  if (delimiter && texts.some((text) => text.includes(delimiter)))
    throw new BadArgument(
      `no item of ${quote(slot.argument)} may hold ${JSON.stringify(delimiter)}, which separates them`,
    );
  return texts.length === 0
    ? []
    : [{ name, value: texts.map(write).join(delimiter ? encode(delimiter) : ',') }];
}

export function joinPairs(pairs: readonly Pair[], separator: string): string {
  return pairs.map(({ name, value }) => `${encode(name).replaceAll('%24', '$')}=${value}`).join(separator);
}

/** The specification stops at one level. Deeper ones are written as Rails, PHP and Stripe read them. */
function writeDeep(name: string, value: RawJSON, write: Encode): Pair[] {
  if (value[0] === '{')
    return listMembers(value).flatMap(([key, held]) => writeDeep(`${name}[${key}]`, held, write));
  if (value[0] === '[')
    return listItems(value).flatMap((item, index) => writeDeep(`${name}[${index}]`, item, write));
  return [{ name, value: write(toText(value)) }];
}

function encodeButReserved(text: string): string {
  return encode(text)
    .replace(HARMLESS_RESERVED, decodeURIComponent)
    .replace(/%25([0-9a-f]{2})/gi, '%$1');
}

export function listItems(value: RawJSON): RawJSON[] {
  return (value[0] === '[' ? splitArray(value) : [value]).filter((item) => item !== 'null');
}

function listMembers(value: RawJSON): [string, RawJSON][] {
  return [...splitObject(value)].filter(([, held]) => held !== 'null');
}
