// The body of a request, as JSON, a form, multipart data, text or bytes.
import { randomUUID } from 'node:crypto';
import { type RawJSON, type ReadonlyMembers, readString, writeObject } from '../../../mcp/raw-json.js';
import { splitObject } from '../../../mcp/scan-json.js';
import { quote } from '../../../platform/text.js';
import type { Body, BodyField } from '../operation.js';
import { BadArgument } from './arguments.js';
import { chooseFileType } from './file-type.js';
import { joinPairs, listItems, type Pair, toContent, toText, writePairs } from './serialization.js';

export interface Payload {
  readonly contentType: string;
  readonly bytes: Buffer;
}

/** Many servers read a form and the query as one, so a form's names are guarded as the query's are. */
interface FormNames {
  /** Throws if the caller chose a name that it may not. */
  guard(pairs: readonly Pair[], field: BodyField): void;
  isCredential(name: string): boolean;
}

type Entry = readonly [field: BodyField, value: RawJSON];

/** Laravel reads it from a JSON body too, and then routes a POST as a DELETE. */
const METHOD_FIELD = '_method';
const PLAIN = { style: 'form', explode: true, allowReserved: false } as const;

export function buildBody(body: Body, args: ReadonlyMembers, names: FormNames): Payload | undefined {
  const whole = body.argument === undefined ? undefined : args.get(body.argument);
  const given = body.argument === undefined ? listFields(body, args) : [];
  if (whole === undefined && given.length === 0 && (body.argument !== undefined || !body.required))
    return undefined;
  const send = (content: string | Buffer): Payload => ({
    contentType: body.mediaType,
    bytes: typeof content === 'string' ? Buffer.from(content) : content,
  });

  if (body.kind === 'json' && whole?.[0] === '{' && splitObject(whole).has(METHOD_FIELD))
    throw new BadArgument(
      `${quote(`${body.argument}.${METHOD_FIELD}`)} cannot be sent, since some servers take it for the request's method`,
    );
  if (body.kind === 'json')
    return send(whole ?? writeObject(new Map(given.map(([{ name }, value]) => [name, value]))));
  if (body.kind === 'text') {
    const text = toText(whole ?? 'null');
    if (/urlencoded/i.test(body.mediaType)) guardWrittenForm(text, body, names);
    return send(text);
  }
  if (body.kind === 'binary') {
    const { bytes, type } = readFile(whole ?? '""', body);
    return { contentType: type ?? body.mediaType, bytes };
  }
  const members = whole === undefined ? given : listMembers(body, whole, names);
  const entries = members.filter(([{ name }]) => !names.isCredential(name));
  if (body.kind === 'multipart') return writeMultipart(body.mediaType, entries, args);
  const pairs = entries.flatMap(([field, value]) => {
    const written = writePairs(field, value);
    names.guard(written, field);
    return written;
  });
  return send(joinPairs(pairs, '&'));
}

/** A document may take a whole form as one string, in which the caller chooses every name. */
function guardWrittenForm(text: string, { argument = 'body' }: Body, { guard }: FormNames): void {
  const pairs = [...new URLSearchParams(text.replaceAll(';', '&'))];
  guard(
    pairs.map(([name, value]) => ({ name, value, isChosen: true })),
    { ...PLAIN, name: '', argument },
  );
}

function listFields({ fields }: Body, args: ReadonlyMembers): Entry[] {
  return fields.flatMap((field) => {
    const value = args.get(field.argument);
    return value === undefined ? [] : [[field, value] as const];
  });
}

function listMembers({ fields, argument = 'body' }: Body, whole: RawJSON, { guard }: FormNames): Entry[] {
  if (whole === 'null') return [];
  if (whole[0] !== '{')
    throw new BadArgument(`${quote(argument)} is sent as a form, so it must be an object`);
  return [...splitObject(whole)].map(([name, value]) => {
    const known = fields.find((field) => field.name === name);
    if (!known) guard([{ name, value, isChosen: true }], { ...PLAIN, name: '', argument });
    return [{ ...(known ?? PLAIN), name, argument: `${argument}.${name}` }, value];
  });
}

function writeMultipart(mediaType: string, entries: readonly Entry[], args: ReadonlyMembers): Payload {
  // The boundary is random, so that no value can hold it and start a part of its own.
  const boundary = `gatehouse-${randomUUID()}`;
  const chunks = entries.flatMap(([field, value]) => {
    const filenames = listItems(args.get(field.filenameArgument ?? '') ?? 'null').map(toText);
    const isOnePart = !field.binary && /json/i.test(field.contentType ?? '') && value !== 'null';
    const items = isOnePart
      ? [value]
      : field.explode || field.binary
        ? listItems(value)
        : joinItems(field, value);
    return items.flatMap((item, index) => {
      const filename = field.binary ? `; filename="${escapeName(filenames[index] || field.name)}"` : '';
      const file = field.binary ? readFile(item, field) : undefined;
      const type = file?.type ?? findPartType(field, item);
      const head = `Content-Disposition: form-data; name="${escapeName(field.name)}"${filename}\r\n`;
      return [
        Buffer.from(`--${boundary}\r\n${head}${type ? `Content-Type: ${type}\r\n` : ''}\r\n`),
        file?.bytes ?? Buffer.from(toContent(type ?? '', item)),
        Buffer.from('\r\n'),
      ];
    });
  });
  return {
    contentType: `${mediaType}; boundary=${boundary}`,
    bytes: Buffer.concat([...chunks, Buffer.from(`--${boundary}--\r\n`)]),
  };
}

/** An array that is not exploded is one part, as Swagger 2.0's `collectionFormat` asks. */
function joinItems(field: BodyField, value: RawJSON): RawJSON[] {
  if (value[0] !== '[') return listItems(value);
  const pairs = writePairs({ ...field, allowReserved: false }, value);
  return pairs.map((pair) => JSON.stringify(decodeURIComponent(pair.value)));
}

/** The document may give a list or a range, of which a part can have neither. */
function findPartType({ contentType, binary }: BodyField, item: RawJSON): string | undefined {
  const named = /^[\w.+-]+\/[\w.+-]+/.exec(contentType ?? '')?.[0];
  if (named) return named;
  if (binary) return 'application/octet-stream';
  return item[0] === '{' || item[0] === '[' ? 'application/json' : undefined;
}

/** Escapes what browsers do, and the backslash too, which would escape the closing quote. */
function escapeName(name: string): string {
  return name.replace(/["\\\p{Cc}]/gu, encodeURIComponent);
}

function readFile(value: RawJSON, { argument = 'body', fileTypes }: Body | BodyField) {
  const bytes = readBase64(value, argument);
  return { bytes, type: fileTypes && chooseFileType(fileTypes, { argument, value, bytes }) };
}

/** Node would skip what is not base64, and so upload a damaged file. */
function readBase64(value: RawJSON, argument: string): Buffer {
  const text = readString(value)
    ?.replace(/^data:[^,]*;base64,|[\r\n]/g, '')
    .replace(/={1,2}$/, '');
  if (text === undefined || /[^\w+/-]/.test(text) || text.length % 4 === 1)
    throw new BadArgument(`${quote(argument)} must be the file's bytes in base64`);
  return Buffer.from(text, 'base64');
}
