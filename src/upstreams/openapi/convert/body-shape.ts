// The choice between one argument for a whole request body and an argument for each field.
import type { BodyField } from '../operation.js';
import { type ChosenMedia, findFileTypes } from './media-types.js';
import { readSerialization } from './parameters.js';
import { asNode, asText } from './references.js';
import { dropReadOnly, listBranches, type Schema, typesOf, withNote } from './schema.js';
import type { SchemaWriter } from './schema-writer.js';

interface ShapedField {
  readonly wire: Omit<BodyField, 'argument'>;
  readonly schema: Schema;
  readonly required: boolean;
}

export interface ShapedBody {
  /** The schema of the one argument that is the whole body, if its fields cannot be arguments. */
  readonly whole?: Schema;
  readonly fields: readonly ShapedField[];
  /** Sets of fields, at least one of which must be given in full. */
  readonly alternatives: readonly (readonly string[])[];
}

/** Decides how a body is given: an object of known members as those members, and all else in one piece. */
export function shapeBody(chosen: ChosenMedia, writer: SchemaWriter): ShapedBody {
  const { kind, mediaType, media } = chosen;
  if (kind === 'binary')
    return { whole: asBase64({}, mediaType, chosen.fileTypes), fields: [], alternatives: [] };
  const schema = writer.write(media.schema);
  dropReadOnly(schema);
  if (kind === 'text') {
    const text = typesOf(schema).includes('string') ? schema : {};
    return {
      whole: withNote({ ...text, type: 'string' }, `Sent as ${mediaType}.`),
      fields: [],
      alternatives: [],
    };
  }

  const encodings = asNode(media.encoding);
  const shapeMembers = (holder: Schema): ShapedField[] => {
    const fields = Object.entries(holder.properties ?? {}).map(([name, member]) => ({
      ...shapeField(name, member, chosen, Object.hasOwn(encodings, name) ? encodings[name] : {}),
      required: holder.required?.includes(name) === true,
    }));
    if (holder.properties)
      holder.properties = Object.fromEntries(fields.map((it) => [it.wire.name, it.schema]));
    return fields;
  };
  const fields = shapeMembers(schema);
  if (canSpread(schema)) return { fields, alternatives: listAlternatives(schema) };
  const all = [...fields, ...(schema.anyOf ?? []).flatMap(shapeMembers)];
  return {
    whole: kind === 'json' ? schema : { ...schema, type: 'object' },
    fields: kind === 'json' ? [] : [...new Map(all.map((field) => [field.wire.name, field])).values()],
    alternatives: [],
  };
}

/** Clients refuse alternatives at the root, so those that add no member are left for the server to check. */
function canSpread(schema: Schema): boolean {
  const { properties, additionalProperties, patternProperties, required = [] } = schema;
  if (!properties || additionalProperties || patternProperties || schema.$ref) return false;
  if (Object.keys(properties).length === 0 && additionalProperties !== false) return false;
  const addsNothing = (part: Schema): boolean =>
    !part.$ref &&
    typesOf(part).every((type) => type === 'object' || type === 'null') &&
    [...Object.keys(part.properties ?? {}), ...(part.required ?? [])].every((name) =>
      Object.hasOwn(properties, name),
    ) &&
    listBranches(part).every(addsNothing);
  return addsNothing({ ...schema, required });
}

function listAlternatives({ anyOf = [] }: Schema): string[][] {
  const isPlain = anyOf.every((branch) => branch.required && !branch.properties);
  return isPlain ? anyOf.map(({ required = [] }) => required) : [];
}

function shapeField(name: string, schema: Schema, { kind }: ChosenMedia, given: unknown) {
  const encoding = asNode(given);
  const isList = schema.items !== undefined;
  const value = schema.items ?? schema;
  const isStyled = ['style', 'explode', 'allowReserved'].some((key) => key in encoding);
  const declared = isStyled ? undefined : asText(encoding.contentType);
  const file = kind === 'multipart' ? findFile(value, declared) : undefined;
  // A list or a range says what the server takes, and not what this value is.
  const contentType = [declared, file?.contentMediaType].find(
    (type): type is string => typeof type === 'string' && /^[\w.+-]+\/[\w.+-]+(;[ -+\--~]*)?$/.test(type),
  );
  const wire = { name, ...readSerialization(encoding, 'query'), ...(contentType && { contentType }) };
  if (!file) return { wire, schema };
  const { description } = value;
  const fileTypes = findFileTypes((declared ?? asText(file.contentMediaType) ?? '').split(','));
  const bytes = asBase64(description ? { description } : {}, contentType, fileTypes);
  return {
    wire: { ...wire, binary: true, ...(fileTypes && { fileTypes }) },
    schema: isList ? { ...schema, items: bytes } : bytes,
  };
}

/** 3.0 marks a file's format; 3.1 gives its media type, and may give no type at all. */
function findFile(schema: Schema, contentType: string | undefined): Schema | undefined {
  const marked = [schema, ...(schema.anyOf ?? [])].find((it) => it.contentMediaType && !it.contentEncoding);
  if (marked) return marked;
  const isUntyped = Object.keys(schema).every((keyword) => keyword === 'description');
  return isUntyped && !/json|^text\//.test(contentType ?? '') ? schema : undefined;
}

function asBase64(schema: Schema, contentMediaType?: string, fileTypes?: readonly string[]): Schema {
  const fixed = contentMediaType && !fileTypes ? { contentMediaType } : {};
  const choice = fileTypes
    ? ` Any file of the type ${fileTypes.join(' or ')}. To name its type, put "data:TYPE;base64," in front.`
    : '';
  return withNote(
    { type: 'string', ...schema, ...fixed, contentEncoding: 'base64' },
    `The bytes, in base64.${choice}`,
  );
}
