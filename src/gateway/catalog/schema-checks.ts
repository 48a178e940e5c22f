// Finds the parts of a JSON Schema that are known to break clients.
import { followPointer } from '../../mcp/json-pointer.js';
import { isRecord } from '../../mcp/raw-json.js';

interface SchemaFindings {
  /** Why a validator would refuse to compile it. */
  fault?: string;
  hasArrayWithoutItems?: boolean;
}

type Resolves = (reference: string) => boolean;

const TYPES: readonly unknown[] = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const HOLD_ONE = ['items', 'additionalProperties', 'not', 'if', 'then', 'else', 'contains', 'propertyNames'];
const HOLD_LIST = ['anyOf', 'oneOf', 'allOf', 'prefixItems'];
const HOLD_MAP = ['properties', 'patternProperties', '$defs', 'definitions', 'dependentSchemas'];
const NUMERIC = /^(m(in|ax)(imum|Length|Items|Properties)|exclusiveM(in|ax)imum|multipleOf)$/;

/** Looks for what is known to break clients. It compiles nothing, because the schema is a stranger's. */
export function inspectSchema(root: Record<string, unknown>): SchemaFindings {
  const findings: SchemaFindings = {};
  const queue: unknown[] = [root];
  let declaresAnchors: boolean | undefined;
  const resolves: Resolves = (reference) => {
    if (reference === '#' || reference.startsWith('#/')) return followPointer(reference, root) !== undefined;
    // A reference by anchor or id is taken on trust if the schema declares any.
    declaresAnchors ??= /"\$(id|anchor)":/.test(JSON.stringify(root));
    return declaresAnchors;
  };
  for (const schema of queue) {
    if (!isRecord(schema)) continue;
    findings.fault ??= findFault(schema, resolves);
    if (schema.type === 'array' && schema.items === undefined) findings.hasArrayWithoutItems = true;
    for (const key of [...HOLD_ONE, ...HOLD_LIST, ...HOLD_MAP]) {
      const held = schema[key];
      const isCollection = Array.isArray(held) || (HOLD_MAP.includes(key) && isRecord(held));
      for (const child of isCollection ? Object.values(held) : [held]) if (isRecord(child)) queue.push(child);
    }
  }
  return findings;
}

function findFault(schema: Record<string, unknown>, resolves: Resolves): string | undefined {
  const keyword = Object.keys(schema).find((key) => !isWellFormed(key, schema[key], resolves));
  return keyword && `a malformed "${keyword}"`;
}

function isWellFormed(keyword: string, value: unknown, resolves: Resolves): boolean {
  if (keyword === 'type') return [value].flat().every((type) => TYPES.includes(type));
  if (keyword === 'required' || HOLD_LIST.includes(keyword)) return Array.isArray(value);
  if (keyword === 'enum') return Array.isArray(value) && value.length > 0;
  if (keyword === 'pattern') return isPattern(value);
  if (keyword === '$ref') return typeof value === 'string' && resolves(value);
  if (HOLD_MAP.includes(keyword)) return isRecord(value);
  return !NUMERIC.test(keyword) || typeof value === 'number';
}

function isPattern(value: unknown): boolean {
  try {
    return typeof value === 'string' && Boolean(new RegExp(value, 'u'));
  } catch {
    return false;
  }
}
