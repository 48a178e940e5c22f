// Finds the values that a JSON Schema marks as writeOnly.
import { followPointer } from '../mcp/json-pointer.js';
import { isRecord } from '../mcp/raw-json.js';

export type Schema = Record<string, unknown>;

/** Keywords whose schemas describe the same value as their parent does. */
const SAME_VALUE = ['allOf', 'anyOf', 'oneOf', 'if', 'then', 'else'];
const SAME_VALUE_BY_KEY = ['dependentSchemas', 'dependencies'];
const ANY_ITEM = ['items', 'prefixItems', 'additionalItems', 'unevaluatedItems', 'contains'];
const OTHER_KEYS = ['additionalProperties', 'unevaluatedProperties'];
const REBASING = ['$id', '$anchor', '$dynamicRef', '$dynamicAnchor', '$recursiveRef'];
const MAX_STEPS = 200_000;

/** Finds the `writeOnly` marks of one schema. Where a schema is unsure which part applies, every part does. */
export class SecretMarks {
  readonly hasAny: boolean;
  /** This is false if a mark could be somewhere that cannot be followed. */
  readonly isSound: boolean;
  readonly root: Schema;
  #steps = 0;

  constructor(root: Schema) {
    this.root = root;
    const all = this.#reach([root], (schema) => this.#below(schema));
    const isMarked = (schemas: Iterable<Schema>): boolean =>
      [...schemas].some((schema) => schema.writeOnly === true);
    this.hasAny = isMarked(all);
    const referrers = [...all].filter((schema) => schema.$ref !== undefined);
    const isSecretCycle = (referrer: Schema): boolean => {
      const below = this.#reach(this.#below(referrer), (schema) => this.#below(schema));
      return below.has(referrer) && isMarked(below);
    };
    this.isSound =
      ![...all].some((schema) => REBASING.some((key) => key in schema)) &&
      referrers.every((schema) => this.#resolve(schema.$ref) !== undefined) &&
      !(this.hasAny && referrers.some((referrer) => this.#steps > MAX_STEPS || isSecretCycle(referrer)));
  }

  /** These, and all others that describe the same value. */
  expand(schemas: readonly Schema[]): Schema[] {
    return [...this.#reach(schemas, (schema) => this.#beside(schema))];
  }

  ofItems(schemas: readonly Schema[]): Schema[] {
    return schemas.flatMap((schema) => pick(schema, ANY_ITEM));
  }

  /** Patterns are a stranger's, so none is run: each is taken to match. */
  ofKey(schemas: readonly Schema[], key: string): Schema[] {
    return schemas.flatMap((schema) => {
      const { properties } = schema;
      const isNamed = isRecord(properties) && Object.hasOwn(properties, key);
      return [
        ...(isNamed
          ? [properties[key]].filter(isRecord)
          : [...pick(schema, OTHER_KEYS), ...pickInAnyCase(properties, key)]),
        ...pickValues(schema, ['patternProperties']),
      ];
    });
  }

  #beside(schema: Schema): Schema[] {
    return [
      ...pick(schema, SAME_VALUE),
      ...pickValues(schema, SAME_VALUE_BY_KEY),
      ...[this.#resolve(schema.$ref)].filter(isRecord),
    ];
  }

  #below(schema: Schema): Schema[] {
    return [
      ...this.#beside(schema),
      ...pick(schema, [...ANY_ITEM, ...OTHER_KEYS]),
      ...pickValues(schema, ['properties', 'patternProperties']),
    ];
  }

  #reach(start: readonly Schema[], next: (schema: Schema) => Schema[]): Set<Schema> {
    const found = new Set(start);
    for (const schema of found) for (const other of next(schema)) found.add(other);
    this.#steps += found.size;
    return found;
  }

  #resolve(reference: unknown): unknown {
    if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
    return followPointer(reference, this.root);
  }
}

function pick(schema: Schema, keys: readonly string[]): Schema[] {
  return keys.flatMap((key) => schema[key]).filter(isRecord);
}

function pickValues(schema: Schema, keys: readonly string[]): Schema[] {
  return keys.flatMap((key) => (isRecord(schema[key]) ? Object.values(schema[key]) : [])).filter(isRecord);
}

/** Some servers, such as those in Go, read a key in any case. */
function pickInAnyCase(properties: unknown, key: string): Schema[] {
  if (!isRecord(properties)) return [];
  const folded = key.toLowerCase();
  return Object.entries(properties)
    .flatMap(([name, schema]) => (name.toLowerCase() === folded ? [schema] : []))
    .filter(isRecord);
}
