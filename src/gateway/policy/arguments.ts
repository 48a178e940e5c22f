// Finds the values that a rule names in a call's arguments. It reads the text that the server is sent, in which the
// endpoint has already refused any repeated key.
import type { FileView } from '../../config/servers/file-view.js';
import { followPointer } from '../../mcp/json-pointer.js';
import { isRawObject, isRecord, type RawJSON, type ReadonlyMembers } from '../../mcp/raw-json.js';
import { splitArray, splitObject } from '../../mcp/scan-json.js';
import { quote } from '../../platform/text.js';
import { Value } from './matchers.js';

/** Each path costs system calls, on the thread that serves everyone. */
const MAX_VALUES = 1000;

type Schema = Record<string, unknown>;

/** This is an argument, or a dotted path into one, with what a tool's schema says of it. */
export interface ArgumentPath {
  readonly name: string;
  readonly steps: readonly Step[];
  /** These are the keys that the schema has in place of one of the steps. It is unset if the tool has the argument. */
  readonly otherKeys?: readonly string[];
}

interface Step {
  readonly key: string;
  readonly folded: string;
  readonly defaults: readonly RawJSON[];
}

/** An undefined item stands for a value that is missing. Text in place of the list says why it cannot be judged. */
type Found = readonly (Value | undefined)[] | string;

/**
 * Looks a name up in a tool's input schemas, of which the accepted one comes last. Where the current one has another
 * default, the server would use that, so both are judged.
 */
export function resolveArgument(name: string, roots: readonly Schema[]): ArgumentPath {
  let levels = roots.map((root) => ({ root, schemas: expand([root], root) }));
  const isOwnKey = levels.some(({ schemas }) => listKeys(schemas).includes(name));
  let otherKeys: string[] | undefined;
  const steps = (isOwnKey ? [name] : name.split('.')).map((key) => {
    if (levels.some(({ schemas }) => lacksKey(schemas, key)))
      otherKeys ??= listKeys(levels[0]?.schemas ?? []);
    const found = levels.map(({ root, schemas }) => {
      const own = schemas.map(({ properties }) => isRecord(properties) && properties[key]);
      return { root, schemas: expand(own, root), defaults: listDefaults(expand(own, root, false)) };
    });
    levels = found;
    const defaults = found.at(-1)?.defaults.length ? found.flatMap((level) => level.defaults) : [];
    return { key, folded: foldKey(key), defaults: [...new Set(defaults)] };
  });
  return { name, steps, ...(otherKeys && { otherKeys }) };
}

/** Names a whole argument, which has no default. */
export function toArgumentPath(key: string): ArgumentPath {
  return { name: key, steps: [{ key, folded: foldKey(key), defaults: [] }] };
}

/** These are one call's arguments. They are split only if a rule looks at them, and each is looked up once. */
export class CallArguments {
  readonly #raw: RawJSON;
  readonly view: FileView;
  readonly #found = new Map<string, Found>();
  #members: ReadonlyMembers | undefined;

  constructor(raw: RawJSON, view: FileView) {
    this.#raw = raw;
    this.view = view;
  }

  get members(): ReadonlyMembers {
    this.#members ??= splitObject(this.#raw);
    return this.#members;
  }

  find(path: ArgumentPath): Found {
    let found = this.#found.get(path.name);
    if (found === undefined) {
      const values: (Value | undefined)[] = [];
      found = this.#collect(this.members, path.steps, values) ?? values;
      this.#found.set(path.name, found);
    }
    return found;
  }

  /** Adds the values at these steps below an object to the list, or says why they cannot be judged. */
  #collect(
    members: ReadonlyMembers,
    steps: readonly Step[],
    into: (Value | undefined)[],
  ): string | undefined {
    const step = steps[0] as Step;
    const rest = steps.slice(1);
    for (const key of members.keys())
      if (key !== step.key && foldKey(key) === step.folded) return `may be overridden by ${quote(key)}`;
    const given = members.get(step.key);
    const raws = given === undefined ? step.defaults : [given];
    if (raws.length === 0) {
      if (rest.length > 0) return this.#collect(new Map(), rest, into);
      into.push(undefined);
    }
    for (const raw of raws) {
      const items = raw[0] === '[' ? splitArray(raw) : [raw];
      if (items.length === 0) return 'is an empty list';
      if (into.length + items.length > MAX_VALUES) return `has more than ${MAX_VALUES} items`;
      for (const item of items) {
        if (rest.length === 0) into.push(new Value(item, this.view));
        else if (!isRawObject(item)) return 'is inside something that is not an object';
        else {
          const fault = this.#collect(splitObject(item), rest, into);
          if (fault) return fault;
        }
      }
    }
    return undefined;
  }
}

/** Some decoders ignore letter case, and some take `filePath` for `file_path`. Upper case turns "ſ" into "s". */
function foldKey(key: string): string {
  return key
    .toUpperCase()
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
}

/** Adds the schemas that these refer to or combine, and those of a list's items. */
function expand(given: readonly unknown[], root: Schema, withItems = true): Schema[] {
  const all = new Set(given.filter(isRecord));
  for (const { $ref, allOf, anyOf, oneOf, items } of all) {
    const target = typeof $ref === 'string' ? followPointer($ref, root) : undefined;
    for (const next of [target, allOf, anyOf, oneOf, withItems && items].flat())
      if (isRecord(next)) all.add(next);
  }
  return [...all];
}

function listKeys(schemas: readonly Schema[]): string[] {
  return schemas.flatMap(({ properties }) => (isRecord(properties) ? Object.keys(properties) : []));
}

/** A schema that lists no properties, or invites others, may take any key. */
function lacksKey(schemas: readonly Schema[], key: string): boolean {
  return (
    schemas.some(({ properties }) => isRecord(properties)) &&
    !schemas.some((schema) => schema.additionalProperties || schema.patternProperties) &&
    !listKeys(schemas).includes(key)
  );
}

/** Python's schemas give an optional argument the default null, which means that it has none. */
function listDefaults(schemas: readonly Schema[]): RawJSON[] {
  return schemas.flatMap((schema) => (schema.default == null ? [] : JSON.stringify(schema.default)));
}
