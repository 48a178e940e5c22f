// Under "pin": "keep", a changed definition is served with its current structure and its accepted prose.
import { readTokens } from '../../mcp/json-tokens.js';
import {
  isRawObject,
  type Members,
  type RawJSON,
  type ReadonlyMembers,
  readString,
  writeObject,
} from '../../mcp/raw-json.js';
import { splitArray, splitObject } from '../../mcp/scan-json.js';
import { toCanonicalJSON } from './canonical-json.js';

/** The accepted definition that a changed one is compared with. */
export interface Accepted {
  readonly definition: ReadonlyMembers;
  /** Whether its prose may replace the current one's. If not, only the prose that both have is served. */
  readonly hasWording: boolean;
}

/** This matches text that is too plain to be a sentence: a name, a number, a path, a media type or a URL without a query. */
const IDENTIFIER = /^[\w.:/+@$#*[\]-]{0,64}$/;
const MAX_DEPTH = 32;

const SUBSCHEMAS = new Set(
  `items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties
  propertyNames not if then else anyOf oneOf allOf`.split(/\s+/),
);
const NAMED_SUBSCHEMAS = new Set(
  'properties patternProperties dependentSchemas dependencies $defs definitions'.split(' '),
);
/** The other keywords that say which values are valid. Any keyword that is in none of these lists is prose. */
const CONSTRAINTS = new Set(
  `type nullable enum const pattern format required dependentRequired minimum maximum exclusiveMinimum
  exclusiveMaximum multipleOf minLength maxLength minItems maxItems uniqueItems minContains maxContains
  minProperties maxProperties contentEncoding contentMediaType readOnly writeOnly deprecated default x-mcp-header
  $schema $id $anchor $ref $dynamicAnchor $dynamicRef`.split(/\s+/),
);
/** Each hint's value that makes a client more careful, which is also what its absence means. */
const CAREFUL_HINTS = new Map([
  ['readOnlyHint', 'false'],
  ['destructiveHint', 'true'],
  ['idempotentHint', 'false'],
  ['openWorldHint', 'true'],
]);

/**
 * A changed tool with its current schemas and none of the prose that nobody has accepted. It copies only what is
 * known to be structure, since a server can put words into any other field.
 */
export function keepTool(current: ReadonlyMembers, accepted: Accepted): Members {
  const filter = new ProseFilter(accepted);
  const before = accepted.definition;
  return filter.merge(current, before, (key, value) => {
    if (key === 'name') return value;
    if (key === 'inputSchema') return filter.keepSchema(value, before.get(key));
    if (key === 'annotations') return filter.keepAnnotations(value, before.get(key));
    if (key === 'execution') return writeObject(filter.mergeObjects(value, before.get(key), 'taskSupport'));
    if (key !== 'outputSchema') return PROSE;
    // Clients check results against it, and a schema that has lost a part may refuse a valid one.
    const omissions = filter.omissions;
    const schema = filter.keepSchema(value, before.get(key));
    return filter.omissions === omissions ? schema : OMIT;
  });
}

/** Filters a changed prompt like a tool. Its structure is its arguments' names and which of them are required. */
export function keepPrompt(current: ReadonlyMembers, accepted: Accepted): Members {
  const filter = new ProseFilter(accepted);
  const nameOf = (argument: RawJSON): string => readString(splitObject(argument).get('name')) ?? '';
  const before = new Map(
    splitArray(accepted.definition.get('arguments') ?? '[]').map((argument) => [nameOf(argument), argument]),
  );
  return filter.merge(current, accepted.definition, (key, value) => {
    if (key === 'name') return value;
    if (key !== 'arguments') return PROSE;
    const kept = splitArray(value)
      .filter((argument) => filter.isPlain(nameOf(argument)))
      .map((argument) => filter.mergeObjects(argument, before.get(nameOf(argument)), 'name', 'required'));
    return `[${kept.map(writeObject).join(',')}]`;
  });
}

/** The member is prose, so the accepted one takes its place. */
const PROSE = Symbol('prose');
/** The member is structure that cannot be served. */
const OMIT = Symbol('omit');

type Choice = RawJSON | typeof PROSE | typeof OMIT;

class ProseFilter {
  /** How many parts of schemas have been left out. */
  omissions = 0;
  readonly #hasWording: boolean;
  readonly #acceptedStrings: ReadonlySet<string>;

  constructor({ definition, hasWording }: Accepted) {
    this.#hasWording = hasWording;
    this.#acceptedStrings = new Set(listStrings(writeObject(definition)));
  }

  isPlain(text: string): boolean {
    return IDENTIFIER.test(text) || this.#acceptedStrings.has(text);
  }

  /** The current structure with the accepted prose, which includes any that the server has since removed. */
  merge(
    current: ReadonlyMembers,
    before: ReadonlyMembers,
    choose: (key: string, value: RawJSON) => Choice,
  ): Members {
    const merged: Members = new Map();
    for (const key of new Set([...current.keys(), ...before.keys()])) {
      const [now, then] = [current.get(key), before.get(key)];
      const choice = choose(key, now ?? then ?? '');
      if (typeof choice === 'string' && now !== undefined) merged.set(key, choice);
      if (choice !== PROSE || then === undefined) continue;
      if (this.#hasWording || (now !== undefined && toCanonicalJSON(now) === then)) merged.set(key, then);
    }
    return merged;
  }

  /** Merges an object whose structure is these members, each of which has been checked already. */
  mergeObjects(raw: RawJSON, before: RawJSON | undefined, ...structure: string[]): Members {
    return this.merge(splitObject(raw), splitIfObject(before), (key, value) =>
      structure.includes(key) ? value : PROSE,
    );
  }

  /** A hint that would make a client less careful counts only if the accepted definition has it too. */
  keepAnnotations(raw: RawJSON, before: RawJSON | undefined): RawJSON {
    const accepted = splitIfObject(before);
    const kept = this.merge(splitObject(raw), accepted, (key, value) => {
      if (!CAREFUL_HINTS.has(key)) return PROSE;
      return value === CAREFUL_HINTS.get(key) || value === accepted.get(key) ? value : OMIT;
    });
    return writeObject(kept);
  }

  /** Takes a schema or a list of them. */
  keepSchema(raw: RawJSON, before: RawJSON | undefined, depth = 0): RawJSON {
    if (depth > MAX_DEPTH) return this.#omit('{}');
    if (raw[0] === '[') {
      const accepted = before?.[0] === '[' ? splitArray(before) : [];
      return `[${splitArray(raw).map((item, at) => this.keepSchema(item, accepted[at], depth + 1))}]`;
    }
    if (!isRawObject(raw)) return this.#isPlainValue(raw) ? raw : this.#omit('{}');
    const [current, accepted] = [splitObject(raw), splitIfObject(before)];
    const kept = this.merge(current, accepted, (key, value) => {
      const isStructure = SUBSCHEMAS.has(key) || NAMED_SUBSCHEMAS.has(key) || CONSTRAINTS.has(key);
      if (!isStructure) return PROSE;
      return current.has(key) ? this.#keepKeyword(key, value, accepted.get(key), depth + 1) : OMIT;
    });
    return writeObject(kept);
  }

  #keepKeyword(key: string, raw: RawJSON, before: RawJSON | undefined, depth: number): Choice {
    if (SUBSCHEMAS.has(key)) return this.keepSchema(raw, before, depth);
    if (NAMED_SUBSCHEMAS.has(key)) {
      const accepted = splitIfObject(before);
      const kept: Members = new Map();
      for (const [name, schema] of splitIfObject(raw)) {
        if (this.isPlain(name)) kept.set(name, this.keepSchema(schema, accepted.get(name), depth));
        else this.omissions++;
      }
      return writeObject(kept);
    }
    if (this.#isPlainValue(raw) && (key !== '$ref' || leadsToStructure(readString(raw) ?? ''))) return raw;
    if (key === 'required' && raw[0] === '[')
      return this.#omit(`[${splitArray(raw).filter((name) => this.#isPlainValue(name))}]`);
    return key === 'default' ? OMIT : this.#omit(OMIT);
  }

  #isPlainValue(raw: RawJSON): boolean {
    return listStrings(raw).every((text) => this.isPlain(text));
  }

  #omit<T>(replacement: T): T {
    this.omissions++;
    return replacement;
  }
}

/** A reference into a keyword that is left out as prose would make clients refuse the schema. */
function leadsToStructure(reference: string): boolean {
  const [, keyword] = reference.startsWith('#/') ? reference.split('/') : [];
  return keyword === undefined || SUBSCHEMAS.has(keyword) || NAMED_SUBSCHEMAS.has(keyword);
}

/** The list includes keys, and the values of repeated keys, which parsing would hide. */
function listStrings(raw: RawJSON): string[] {
  return [...readTokens(raw)].flatMap((token) => readString(token) ?? []);
}

function splitIfObject(raw: RawJSON | undefined): Members {
  return raw !== undefined && isRawObject(raw) ? splitObject(raw) : new Map();
}
