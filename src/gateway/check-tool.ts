import { findMirroredParams, type MirroredParam } from '../mcp/mirrored-headers.js';
import {
  isRawObject,
  isRecord,
  type Members,
  type RawJSON,
  readValue,
  writeObject,
} from '../mcp/raw-json.js';
import { splitObject } from '../mcp/scan-json.js';
import { quote } from '../platform/text.js';
import { COMMON_FIELDS, dropMalformedFields, type FieldChecks, isString } from './check-fields.js';
import { inspectSchema } from './inspect-schema.js';

export interface CheckedTool {
  readonly name: string;
  readonly description: string;
  readonly readOnly: boolean;
  readonly definition: Members;
  readonly mirrored: readonly MirroredParam[];
  /** The `ui://` resources that it names. */
  readonly views: readonly string[];
}

/** Starts the name of a declared role's pin, so no tool's name may. */
export const ROLE_MARK = '\u001frole:';

/** Starts a prompt's name where it is stored among tools' names, so no tool's name may. */
export const PROMPT_MARK = '\u001fprompt:';

type Warn = (problem: string) => void;

/**
 * Clients reject a whole list over one malformed tool, so such a tool is repaired or left out, with a
 * warning. A sound definition is not changed.
 */
export function checkTool(raw: RawJSON, warn: Warn): CheckedTool | undefined {
  const tool = readValue(raw);
  if (!isRecord(tool) || typeof tool.name !== 'string' || tool.name === '') {
    warn('lists a tool without a name, which is left out');
    return undefined;
  }
  const subject = `has a tool ${quote(tool.name)}`;
  const warnOfTool: Warn = (problem) => warn(`${subject} ${problem}`);
  if (tool.name.startsWith(ROLE_MARK) || tool.name.startsWith(PROMPT_MARK)) {
    warnOfTool('that is left out, because its name starts with a control character');
    return undefined;
  }
  const definition = splitObject(raw);
  if (!repairInputSchema(definition, warnOfTool)) return undefined;

  const mirrored = findMirroredParams(isRecord(tool.inputSchema) ? tool.inputSchema : {});
  if (!mirrored) {
    warnOfTool('that is left out, because an "x-mcp-header" in its input schema is not valid');
    return undefined;
  }
  dropMalformedFields(definition, tool, TOOL_FIELDS, warnOfTool);
  repairAnnotations(definition, warnOfTool);
  const fault = isRecord(tool.outputSchema) ? inspectSchema(tool.outputSchema).fault : undefined;
  if (fault) {
    definition.delete('outputSchema');
    warnOfTool(`whose output schema has ${fault} and is left out`);
  }
  return {
    name: tool.name,
    description: typeof tool.description === 'string' ? tool.description : '',
    readOnly: isRecord(tool.annotations) && tool.annotations.readOnlyHint === true,
    definition,
    mirrored,
    views: findViews(tool._meta),
  };
}

function findViews(meta: unknown): string[] {
  if (!isRecord(meta)) return [];
  const named = [
    isRecord(meta.ui) && meta.ui.resourceUri,
    meta['ui/resourceUri'],
    meta['openai/outputTemplate'],
  ];
  return named.filter((uri): uri is string => typeof uri === 'string' && uri.startsWith('ui://'));
}

/** Whether legacy clients can take an output schema: to them, anything but an object's fails the list. */
export function isLegacyOutputSchema(raw: RawJSON): boolean {
  const schema = readValue(raw);
  return (
    isRecord(schema) && schema.type === 'object' && Object.values(schema.properties ?? {}).every(isRecord)
  );
}

const TOOL_FIELDS: FieldChecks = {
  ...COMMON_FIELDS,
  annotations: isRecord,
  outputSchema: isRecord,
  execution: (execution) =>
    isRecord(execution) &&
    ['forbidden', 'optional', 'required', undefined].includes(execution.taskSupport as string),
};

function repairAnnotations(definition: Members, warn: Warn): void {
  const annotations = splitObject(definition.get('annotations') ?? '{}');
  for (const [key, value] of annotations) {
    const isHint = /^(readOnly|destructive|idempotent|openWorld)Hint$/.test(key);
    if (isHint ? value === 'true' || value === 'false' : key !== 'title' || value[0] === '"') continue;
    annotations.delete(key);
    definition.set('annotations', writeObject(annotations));
    warn(`whose annotation "${key}" is malformed and is left out`);
  }
}

function repairInputSchema(definition: Members, warn: Warn): boolean {
  const given = definition.get('inputSchema') ?? 'null';
  const raw = given === 'null' ? '{}' : given;
  const value = readValue(raw);
  if (!isRecord(value) || (value.type ?? 'object') !== 'object') {
    warn('that is left out, because its input schema does not describe an object');
    return false;
  }
  const schema = splitObject(raw);
  const before = writeObject(schema);
  if (value.type !== 'object') schema.set('type', '"object"');
  if (!(Array.isArray(value.required) && value.required.every(isString))) schema.delete('required');
  if (!isRecord(value.properties)) schema.delete('properties');
  else if (!Object.values(value.properties).every(isRecord)) {
    const properties = [...splitObject(schema.get('properties') ?? '{}')];
    schema.set(
      'properties',
      writeObject(new Map(properties.map(([name, held]) => [name, toObjectSchema(held)]))),
    );
  }
  if (writeObject(schema) !== before) {
    definition.set('inputSchema', writeObject(schema));
    warn('whose input schema was repaired, because clients would have refused it');
  }

  const combinator = ['anyOf', 'oneOf', 'allOf'].find((key) => key in value);
  if (combinator)
    warn(`with "${combinator}" at the root of its input schema, which Claude and ChatGPT refuse`);
  if (inspectSchema(value).hasArrayWithoutItems)
    warn('with an array that has no "items", which VS Code refuses');
  return true;
}

function toObjectSchema(schema: RawJSON): RawJSON {
  if (isRawObject(schema)) return schema;
  return schema === 'false' ? '{"not":{}}' : '{}';
}
