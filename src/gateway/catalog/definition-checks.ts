// Checks the definitions that an upstream lists. A malformed one is repaired or left out, since a client would reject
// the whole list.
import { findMirroredParams, type MirroredParam } from '../../mcp/mirrored-headers.js';
import {
  isRawObject,
  isRecord,
  type Members,
  type RawJSON,
  readValue,
  writeObject,
} from '../../mcp/raw-json.js';
import { splitObject } from '../../mcp/scan-json.js';
import { quote } from '../../platform/text.js';
import { inspectSchema } from './schema-checks.js';

type FieldChecks = Readonly<Record<string, (value: unknown) => boolean>>;

/** Clients reject a whole list over one optional field of the wrong type. */
function dropMalformedFields(
  definition: Members,
  values: Record<string, unknown>,
  checks: FieldChecks,
  warn: (problem: string) => void,
): void {
  for (const [key, isSound] of Object.entries(checks)) {
    if (!(key in values) || isSound(values[key])) continue;
    definition.delete(key);
    if (values[key] !== null) warn(`whose "${key}" is malformed and is left out`);
  }
}

const isString = (value: unknown): boolean => typeof value === 'string';

const COMMON_FIELDS: FieldChecks = {
  title: isString,
  description: isString,
  _meta: isRecord,
  icons: (icons) => Array.isArray(icons) && icons.every(isIcon),
};

function isIcon(icon: unknown): boolean {
  if (!isRecord(icon)) return false;
  const { src, mimeType = '', sizes = [], theme = 'light' } = icon;
  return (
    Array.isArray(sizes) &&
    [src, mimeType, ...sizes].every(isString) &&
    (theme === 'light' || theme === 'dark')
  );
}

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

/** Remembers the checks of one server's tools, since most builds of its entries have the definitions of the last. */
export class ToolChecks {
  #earlier = new Map<RawJSON, { tool: CheckedTool | undefined; problems: string[] }>();
  #latest = new Map(this.#earlier);

  /** Works like `checkTool`. The caller may change the definition that it gets. */
  check(raw: RawJSON, warn: Warn): CheckedTool | undefined {
    const problems: string[] = [];
    const result = this.#earlier.get(raw) ?? {
      tool: checkTool(raw, (problem) => problems.push(problem)),
      problems,
    };
    this.#latest.set(raw, result);
    for (const problem of result.problems) warn(problem);
    return result.tool && { ...result.tool, definition: new Map(result.tool.definition) };
  }

  /** Forgets each definition that was not checked since the last call. */
  prune(): void {
    this.#earlier = this.#latest;
    this.#latest = new Map();
  }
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

export interface CheckedItem {
  /** A prompt's name, a resource's URI or a template's pattern. */
  readonly name: string;
  readonly definition: Members;
}

const RESOURCE_FIELDS: FieldChecks = {
  ...COMMON_FIELDS,
  mimeType: isString,
  size: (size) => typeof size === 'number',
  annotations: isRecord,
};

const isArgument = (argument: unknown): boolean =>
  isRecord(argument) &&
  isString(argument.name) &&
  ['undefined', 'string'].includes(typeof argument.description) &&
  ['undefined', 'boolean'].includes(typeof argument.required);

const KINDS = {
  prompt: {
    key: 'name',
    fields: { ...COMMON_FIELDS, arguments: (list: unknown) => Array.isArray(list) && list.every(isArgument) },
  },
  resource: { key: 'uri', fields: RESOURCE_FIELDS },
  template: { key: 'uriTemplate', fields: RESOURCE_FIELDS },
} as const;

/** A malformed prompt, resource or template is repaired or left out, and a sound one is not changed. */
export function checkItem(
  kind: keyof typeof KINDS,
  raw: RawJSON,
  warn: (problem: string) => void,
): CheckedItem | undefined {
  const { key, fields } = KINDS[kind];
  const item = readValue(raw);
  const name = isRecord(item) ? item[key] : undefined;
  if (!isRecord(item) || typeof name !== 'string' || name === '') {
    warn(`lists a ${kind} without a "${key}", which is left out`);
    return undefined;
  }
  const definition = splitObject(raw);
  if (typeof item.name !== 'string') definition.set('name', JSON.stringify(name));
  dropMalformedFields(definition, item, fields, (problem) => warn(`has a ${kind} ${quote(name)} ${problem}`));
  return { name, definition };
}
