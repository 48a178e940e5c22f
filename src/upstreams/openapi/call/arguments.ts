// Validation of a call's arguments against the tool's input schema.
import { createContext, Script } from 'node:vm';
import { Ajv2020, type ErrorObject, type ValidateFunction } from 'ajv/dist/2020.js';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { isRecord, type Members, type RawJSON } from '../../../mcp/raw-json.js';
import { JSONError, splitObject } from '../../../mcp/scan-json.js';
import { quote } from '../../../platform/text.js';
import { estimateSize } from '../../role-patterns.js';

/** With a repeated key, the value that was checked might not be the one that the API reads. */
const RULES = { maxDepth: 200, uniqueKeys: true };
const MAX_PATTERN_SIZE = 20_000;
/** Nested `oneOf` and `uniqueItems` can make a check take years, and it runs on the thread that serves everyone. */
const MAX_CHECK_MS = 1000;

interface Checker {
  readonly names: readonly string[];
  readonly inputSchema: Checked['inputSchema'];
  readonly validate: ValidateFunction;
}

export interface Checked {
  /** Each as it was sent, so that no number is rounded. */
  readonly args: Members;
  readonly inputSchema: Readonly<Record<string, unknown>>;
}

/** Gives a call's arguments if they fit the tool's input schema. Throws a BadArgument. */
type CheckArguments = (definition: RawJSON, args: RawJSON | undefined) => Checked;

export function createArgumentCheck(): CheckArguments {
  const checkers = new LRUCache<RawJSON, Checker>({
    max: 128,
    maxSize: 4 * 1024 * 1024,
    sizeCalculation: (_, definition) => definition.length,
    memoMethod: compile,
  });
  // Only a script can be given a time limit.
  const [script, context] = [new Script('check()'), createContext()];

  function listErrors(validate: ValidateFunction, value: unknown): readonly ErrorObject[] {
    context.check = () => validate(value);
    try {
      return script.runInContext(context, { timeout: MAX_CHECK_MS }) ? [] : (validate.errors ?? []);
    } catch (error) {
      if (!isRecord(error) || error.code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      throw new BadArgument(
        'the arguments took too long to check against the schema; send fewer or smaller ones',
      );
    } finally {
      context.check = undefined;
      validate.errors = null;
    }
  }

  return (definition, args) => {
    const text = args === undefined || args === 'null' ? '{}' : args;
    const members = split(text);
    const { names, inputSchema, validate } = checkers.memo(definition);
    const unknown = [...members.keys()].find((name) => !names.includes(name));
    if (unknown !== undefined)
      throw new BadArgument(
        `${quote(unknown)} is not an argument of this tool, which takes ${names.join(', ') || 'none'}`,
      );
    const errors = listErrors(validate, JSON.parse(text));
    if (errors.length > 0) throw new BadArgument(describeErrors(errors));
    return { args: members, inputSchema };
  };
}

function split(args: RawJSON): Members {
  try {
    return splitObject(args, RULES);
  } catch (error) {
    throw error instanceof JSONError
      ? new BadArgument(`the arguments cannot be read: ${error.message}`)
      : error;
  }
}

function compile(definition: RawJSON): Checker {
  const { inputSchema } = JSON.parse(definition);
  // Each tool has its own, because an Ajv never lets go of what it has compiled.
  const ajv = new Ajv2020({
    strict: false,
    strictNumbers: true,
    meta: false,
    validateSchema: false,
    validateFormats: false,
    ownProperties: true,
    allErrors: true,
    inlineRefs: false,
    multipleOfPrecision: 6,
    logger: false,
    code: {
      optimize: false,
      regExp: Object.assign((source: string) => compilePattern(source), { code: 're2' }),
    },
  });
  return {
    names: Object.keys(inputSchema.properties ?? {}),
    inputSchema,
    validate: ajv.compile(inputSchema),
  };
}

/** A pattern that cannot be matched in linear time, such as one with a lookahead, is left for the API to check. */
function compilePattern(source: string): { test(text: string): boolean; toString(): string } {
  // Ajv tells patterns apart by their text.
  const named = { toString: () => source };
  try {
    if (estimateSize(source) > MAX_PATTERN_SIZE) return { ...named, test: () => true };
    const compiled = RE2JS.compile(RE2JS.translateRegExp(source));
    return { ...named, test: (text) => compiled.matcher(text).find() };
  } catch {
    return { ...named, test: () => true };
  }
}

/** An argument that cannot be sent. Its message names the field and never repeats the value, which may be secret. */
export class BadArgument extends Error {}

const MAX_SHOWN = 8;
const MAX_LINE = 400;

function describeErrors(errors: readonly ErrorObject[]): string {
  const lines = [...new Set(errors.slice(0, 100).map((error) => describe(error).slice(0, MAX_LINE)))];
  return lines.slice(0, MAX_SHOWN).join('; ') + (lines.length > MAX_SHOWN ? '; and more' : '');
}

function describe({ instancePath, keyword, params, message }: ErrorObject): string {
  const steps = instancePath
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  const field = (...more: string[]): string => {
    const path = [...steps, ...more];
    return path.length === 0 ? 'the arguments' : quote(path.join('.'), 200);
  };
  switch (keyword) {
    case 'required':
      return `${field(params.missingProperty)} is required`;
    case 'additionalProperties':
    case 'unevaluatedProperties':
      return `${field(params.additionalProperty ?? params.unevaluatedProperty)} is not a known field`;
    case 'enum':
      return `${field()} must be one of ${JSON.stringify(params.allowedValues)}`;
    case 'const':
      return `${field()} must be ${JSON.stringify(params.allowedValue)}`;
    case 'anyOf':
    case 'oneOf':
      return `${field()} must fit ${params.passingSchemas ? 'only ' : ''}one of the forms that its schema lists`;
    default:
      return `${field()} ${message}`;
  }
}
