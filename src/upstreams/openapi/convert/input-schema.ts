// A tool's input schema, built from its operation's parameters and body.
import type { Body, BodyField, Parameter } from '../operation.js';
import { type ShapedBody, shapeBody } from './body-shape.js';
import type { Budget } from './budget.js';
import { type ChosenMedia, chooseMedia } from './media-types.js';
import { type NameRequest, nameArguments } from './names.js';
import type { DeclaredParameter } from './parameters.js';
import { asText, type Node, type References } from './references.js';
import { dropReadOnly, pickDefinitions, type Schema, withNote } from './schema.js';
import { createSchemaWriter, type SchemaWriter, type Shared } from './schema-writer.js';
import { markPassword } from './subschemas.js';

interface Input {
  readonly schema: Schema;
  readonly parameters: Parameter[];
  readonly body?: Body;
  /** What the schema's root cannot say. */
  readonly note?: string;
}

interface Argument extends NameRequest {
  readonly schema: Schema;
  readonly required: boolean;
}

export function buildInput(
  declared: readonly DeclaredParameter[],
  requestBody: Node,
  references: References,
  budget: Budget,
): Input {
  const chosen = chooseMedia(requestBody.content, references);
  const shared: Shared = new Map();
  const attempt = () => {
    const writer = createSchemaWriter(references, shared, budget);
    const input = assemble(declared, requestBody, chosen, writer);
    return { input, definitions: writer.writeDefinitions() };
  };
  const first = attempt();
  if (shared.size === 0) return first.input;

  const { input, definitions } = attempt();
  for (const definition of definitions.values()) dropReadOnly(definition);
  const circular = [...shared.values()].filter(({ isCircular }) => isCircular).map(({ name }) => name);
  const $defs = pickDefinitions(input.schema, definitions, new Set(circular));
  return Object.keys($defs).length > 0 ? { ...input, schema: { ...input.schema, $defs } } : input;
}

function assemble(
  declared: readonly DeclaredParameter[],
  requestBody: Node,
  chosen: ChosenMedia | undefined,
  writer: SchemaWriter,
): Input {
  const shaped = chosen && shapeBody(chosen, writer);
  const all = [
    ...declared.map((parameter) => writeParameter(parameter, writer)),
    ...(shaped ? listBodyArguments(shaped, requestBody) : []),
  ];
  const names = nameArguments(all);
  const named = all.map((argument, index) => ({ ...argument, as: names[index] ?? '' }));
  const byClaim = new Map(named.map(({ place, name, as }) => [`${place} ${name}`, as]));
  const nameOf = (place: string, name: string) => byClaim.get(`${place} ${name}`) ?? name;

  const required = named.filter((argument) => argument.required).map(({ as }) => as);
  const schema: Schema = {
    type: 'object',
    properties: Object.fromEntries(named.map((argument) => [argument.as, describeRenamed(argument)])),
    ...(required.length > 0 && { required }),
    additionalProperties: false,
  };
  const parameters = declared.map(({ name, in: location, style, explode, allowReserved, contentType }) => ({
    argument: nameOf(location, name),
    name,
    in: location,
    ...{ style, explode, allowReserved, ...(contentType && { contentType }) },
  }));
  if (!chosen || !shaped) return { schema, parameters };

  const { kind, mediaType, fileTypes } = chosen;
  const body = { kind, mediaType, ...(fileTypes && { fileTypes }), required: requestBody.required === true };
  if (shaped.whole) {
    const fields = shaped.fields.map(({ wire }) => ({ ...wire, argument: wire.name }));
    return { schema, parameters, body: { ...body, argument: nameOf('body', 'body'), fields } };
  }
  const fields = shaped.fields.map(
    ({ wire }): BodyField => ({
      ...wire,
      argument: nameOf('body', wire.name),
      ...(wire.binary && { filenameArgument: nameOf('file', `${wire.name}_filename`) }),
    }),
  );
  const needed = shaped.fields.filter((field) => field.required).map(({ wire }) => nameOf('body', wire.name));
  if (!body.required && needed.length > 0 && fields.length > 1)
    schema.dependentRequired = Object.fromEntries(
      fields.map(({ argument }) => [argument, needed.filter((other) => other !== argument)]),
    );
  const sets = shaped.alternatives.map((set) => set.map((name) => nameOf('body', name)).join(' and '));
  const note = sets.length > 0 && `Give at least one of: ${sets.join('; ')}.`;
  return { schema, parameters, body: { ...body, fields }, ...(note && { note }) };
}

function writeParameter(parameter: DeclaredParameter, writer: SchemaWriter): Argument {
  // An id that is read-only in a body is still given in a path.
  const { readOnly: _, ...schema } = writer.write(parameter.schema);
  dropReadOnly(schema);
  if (parameter.description) schema.description = parameter.description;
  if (parameter.deprecated) schema.deprecated = true;
  const { name, required } = parameter;
  return { name, place: parameter.in, required, schema: markPassword(name, schema) };
}

function listBodyArguments({ whole, fields }: ShapedBody, requestBody: Node): Argument[] {
  const isRequired = requestBody.required === true;
  if (whole) {
    const { readOnly: _, ...schema } = whole;
    const texts = new Set([asText(requestBody.description), schema.description].filter(Boolean));
    schema.description = [...texts].join('\n') || 'The request body.';
    return [{ name: 'body', place: 'body', schema, required: isRequired }];
  }
  return fields.flatMap(({ wire: { name, binary }, schema, required }) => {
    const noted = required && !isRequired ? withNote(schema, 'Required if a body is sent.') : schema;
    const field = { name, place: 'body', schema: noted, required: required && isRequired };
    if (!binary) return [field];
    const filename: Schema = schema.items
      ? { type: 'array', items: { type: 'string' }, description: `The names of the files in ${name}.` }
      : { type: 'string', description: `The name of the file in ${name}.` };
    return [field, { name: `${name}_filename`, place: 'file', schema: filename, required: false }];
  });
}

/** The document's prose uses the real name, so a model needs to know it. */
function describeRenamed({ as, name, place, schema }: Argument & { as: string }): Schema {
  return as === name || place === 'file' ? schema : withNote(schema, `Sent as "${name}" in the ${place}.`);
}
