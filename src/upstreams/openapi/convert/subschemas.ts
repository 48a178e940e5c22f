// The schema keywords that hold other schemas.
import { isRecord } from '../../../mcp/raw-json.js';
import { readNames, repairPattern } from './keywords.js';
import { asList, asNode, type Node } from './references.js';
import { type Schema, typesOf } from './schema.js';

interface Writers {
  /** Converts a subschema that applies to a member or an item of the value. */
  child(source: unknown): Schema;
  /** Converts a subschema that applies to the value itself. */
  branch(source: unknown): Schema;
}

/** Adds the keywords that hold other schemas, `allOf` and `$ref` apart, to those already read. */
export function readMembers(source: Node, keywords: Schema, writers: Writers): Schema {
  const schema = { ...keywords };
  readObject(source, schema, writers);
  readArray(source, schema, writers);

  // Real alternatives overlap, the more so without their read-only members, and `oneOf` would refuse both.
  const [anyOf, ...others] = [source.anyOf, source.oneOf]
    .map((branches) => asList(branches).map(writers.branch))
    .filter((branches) => branches.length > 0);
  if (anyOf) schema.anyOf = anyOf;
  const apart: Schema[] = others.map((branches) => ({ anyOf: branches }));
  if (isRecord(source.not)) {
    const not = writers.branch(source.not);
    // With nothing left of it, it would refuse every value.
    if (Object.keys(not).some((keyword) => keyword !== 'description')) schema.not = not;
  }
  if (isRecord(source.if) && (source.then !== undefined || source.else !== undefined)) {
    const given = ['if', 'then', 'else'].filter((keyword) => source[keyword] !== undefined);
    apart.push(Object.fromEntries(given.map((keyword) => [keyword, writers.branch(source[keyword])])));
  }
  if (apart.length > 0) schema.allOf = apart;
  return schema;
}

/** A password is marked so that the audit trail masks it, whether or not the document says what it is. */
export function markPassword(name: string, schema: Schema): Schema {
  const isPassword = /pass(word|wd|phrase)$/i.test(name) && typesOf(schema).includes('string');
  return isPassword ? { ...schema, writeOnly: true } : schema;
}

function readObject(source: Node, schema: Schema, { child }: Writers): void {
  if (isRecord(source.properties)) {
    const members = Object.entries(source.properties);
    schema.properties = Object.fromEntries(
      members.map(([name, member]) => [
        name,
        // It is dropped once the parts are merged, so what it refers to does not matter.
        asNode(member).readOnly === true ? { readOnly: true } : markPassword(name, child(member)),
      ]),
    );
    // Draft 3's way to say it, which documents still use.
    const flagged = members.filter(([, member]) => asNode(member).required === true).map(([name]) => name);
    if (flagged.length > 0) schema.required = readNames([...(schema.required ?? []), ...flagged]);
  }
  const patterns = Object.entries(asNode(source.patternProperties));
  const usable = patterns.flatMap(([pattern, member]) => {
    const repaired = repairPattern(pattern);
    return repaired === undefined ? [] : [[repaired, child(member)] as const];
  });
  if (usable.length > 0) schema.patternProperties = Object.fromEntries(usable);
  const additional = usable.length < patterns.length ? true : source.additionalProperties;
  if (typeof additional === 'boolean') schema.additionalProperties = additional;
  else if (isRecord(additional)) schema.additionalProperties = child(additional);
  if (isRecord(source.propertyNames)) schema.propertyNames = child(source.propertyNames);
  if (isRecord(source.dependentRequired))
    schema.dependentRequired = Object.fromEntries(
      Object.entries(source.dependentRequired).map(([name, names]) => [name, readNames(names)]),
    );
}

function readArray(source: Node, schema: Schema, { child }: Writers): void {
  const isOldTuple = Array.isArray(source.items);
  const prefix = asList(isOldTuple ? source.items : source.prefixItems);
  const rest = isOldTuple ? source.additionalItems : source.items;
  if (prefix.length > 0) schema.prefixItems = prefix.map(child);
  if (rest === false) schema.maxItems = prefix.length;
  if (isRecord(source.contains) && source.minContains !== 0) schema.contains = child(source.contains);
  if (isRecord(rest)) schema.items = child(rest);
  else if (typesOf(schema).includes('array')) schema.items = {};

  // A common slip: the items' choices are written on the array, which could then equal none of them.
  if (schema.type === 'array' && schema.enum && !schema.enum.some(Array.isArray)) {
    schema.items = { enum: schema.enum, ...schema.items };
    delete schema.enum;
  }
}
