import { EXPLOSION } from './budget.js';
import { DEFS, listBranches, listChildren, type Schema } from './schema.js';

const MAX_EXPANDED_SCHEMAS = 1_000_000;

/** Removes, in place, the members that only the server writes, and every demand for them. */
export function dropReadOnly(schema: Schema, inherited: readonly string[] = []): void {
  const members = Object.entries(schema.properties ?? {});
  const dropped = [...inherited, ...members.filter(([, member]) => member.readOnly).map(([name]) => name)];
  if (dropped.length > 0) {
    if (schema.properties)
      schema.properties = Object.fromEntries(members.filter(([name]) => !dropped.includes(name)));
    if (schema.required) schema.required = schema.required.filter((name) => !dropped.includes(name));
    if (schema.required?.length === 0) delete schema.required;
  }
  for (const branch of [...(schema.allOf ?? []), ...(schema.anyOf ?? [])]) dropReadOnly(branch, dropped);
  for (const child of listChildren(schema)) dropReadOnly(child);
}

/**
 * The definitions that `root` needs. Throws if they stand for so many schemas that a validator, or a client
 * that writes them out, would not finish. A circle costs only as much as the value is deep.
 */
export function pickDefinitions(
  root: Schema,
  definitions: ReadonlyMap<string, Schema>,
  circular: ReadonlySet<string>,
): Record<string, Schema> {
  const reached = new Set<string>();
  const sizes = new Map<string, number>();

  function measure(schema: Schema, isMember: boolean): number {
    let size = 1;
    const name = schema.$ref?.slice(DEFS.length);
    if (name !== undefined) {
      reached.add(name);
      if (!(isMember && circular.has(name))) size += measureDefinition(name);
    }
    for (const branch of listBranches(schema)) size += measure(branch, isMember);
    for (const child of listChildren(schema)) size += measure(child, true);
    if (size > MAX_EXPANDED_SCHEMAS) throw new Error(EXPLOSION);
    return size;
  }

  function measureDefinition(name: string): number {
    if (!sizes.has(name)) {
      sizes.set(name, 1);
      sizes.set(name, measure(definitions.get(name) ?? {}, false));
    }
    return sizes.get(name) ?? 1;
  }

  measure(root, false);
  for (const name of reached) measureDefinition(name);
  return Object.fromEntries([...definitions].filter(([name]) => reached.has(name)));
}
