// The translation of a document's schemas into self-contained JSON Schema 2020-12.
import { isRecord } from '../../../mcp/raw-json.js';
import type { Budget } from './budget.js';
import { readKeywords } from './keywords.js';
import { asList, asNode, type Node, type References } from './references.js';
import { ANNOTATIONS, DEFS, type Schema } from './schema.js';
import { allowNull, mergeSchemas, openSplitObject } from './schema-merge.js';
import { readMembers } from './subschemas.js';

export interface SchemaWriter {
  /** The document's schema in 2020-12. Its top level is written out, even if it is also a definition. */
  write(source: unknown): Schema;
  /** The `$defs` that the written schemas refer to. */
  writeDefinitions(): Map<string, Schema>;
}

/** Why a schema of the document is a definition rather than written in place. */
export type Shared = Map<Node, { readonly name: string; readonly isCircular: boolean }>;

/** Past this much of the budget spent on repeats of one schema, a `$ref` is the lesser evil. */
const MAX_REPEATED = 16_000;
const COST_OF_A_SCHEMA = 80;
const COST_OF_A_VISIT = 40;
const MAX_INLINE_DEPTH = 24;
const MAX_DEPTH = 100;

/**
 * Writes one operation's schemas, with references inlined. One that turns out to be circular or large is
 * added to `shared`; writing again with that knowledge leaves no copy of it.
 */
export function createSchemaWriter(references: References, shared: Shared, budget: Budget): SchemaWriter {
  const open = new Set<Node>();
  const repeated = new Map<Node, number>();
  const used = new Map<string, Node>();
  let depth = 0;

  /** `here` has the targets that were entered for this same value. With `unfold`, it is to be merged. */
  function write(source: unknown, here: readonly Node[], unfold: boolean): Schema {
    if (source === false) return { not: {} };
    if (!isRecord(source)) return {};
    if (++depth > MAX_DEPTH) throw new Error(`its schemas are nested more than ${MAX_DEPTH} deep`);
    const keywords = readKeywords(source);
    budget.spend(JSON.stringify(keywords).length + COST_OF_A_SCHEMA);
    const own = readMembers(source, keywords, {
      child: (child) => write(child, [], false),
      branch: (branch) => write(branch, here, false),
    });

    const allOf = asList(source.allOf);
    const reference = typeof source.$ref === 'string' ? source.$ref : undefined;
    const mustUnfold =
      unfold ||
      allOf.length + (reference === undefined ? 0 : 1) > 1 ||
      Object.keys(own).some((keyword) => !ANNOTATIONS.has(keyword) && keyword !== 'type');
    const parts = allOf.map((part) => write(part, here, mustUnfold));
    if (reference !== undefined) parts.unshift(writeTarget(reference, here, mustUnfold));
    const schema = [...parts, own].reduce(mergeSchemas);
    openSplitObject(schema);
    // The members behind a reference are not merged, so `dropReadOnly` would not see their marks.
    const behind = schema.$ref && asNode(used.get(schema.$ref.slice(DEFS.length))?.properties);
    if (behind && schema.required)
      schema.required = schema.required.filter((name) => asNode(behind[name]).readOnly !== true);
    depth--;
    return source.nullable === true || source['x-nullable'] === true ? allowNull(schema) : schema;
  }

  function writeTarget(reference: string, here: readonly Node[], unfold: boolean): Schema {
    const target = references.lookUp(reference);
    if (!isRecord(target)) return write(target, here, unfold);
    // A parent that lists its children, which each extend it. A validator would go round for ever.
    if (here.includes(target)) return {};
    const isLoop = here.length > 0 && leadsTo(target, here, new Set());
    if (!isLoop) {
      if (open.has(target)) return refer(target, reference, true);
      const isCostly = (repeated.get(target) ?? 0) > MAX_REPEATED || depth > MAX_INLINE_DEPTH;
      if (!unfold && (shared.has(target) || isCostly)) return refer(target, reference, false);
    }
    const before = budget.spent();
    const schema = enter(target, here, unfold);
    const earlier = repeated.get(target);
    repeated.set(target, earlier === undefined ? 0 : earlier + budget.spent() - before);
    return schema;
  }

  function enter(target: Node, here: readonly Node[], unfold: boolean): Schema {
    const wasOpen = open.has(target);
    open.add(target);
    const schema = write(target, [...here, target], unfold);
    if (!wasOpen) open.delete(target);
    return schema;
  }

  /** Whether one of `goals` applies to the same value as `source`. */
  function leadsTo(source: unknown, goals: readonly Node[], seen: Set<Node>): boolean {
    if (!isRecord(source) || seen.has(source)) return false;
    if (goals.includes(source)) return true;
    seen.add(source);
    budget.spend(COST_OF_A_VISIT);
    const target = typeof source.$ref === 'string' ? references.lookUp(source.$ref) : undefined;
    return [target, source.allOf, source.anyOf, source.oneOf, source.not, source.if, source.then, source.else]
      .flat()
      .some((next) => leadsTo(next, goals, seen));
  }

  function refer(target: Node, reference: string, isCircular: boolean): Schema {
    const known = shared.get(target);
    const name = known?.name ?? nameDefinition(reference, shared);
    shared.set(target, { name, isCircular: isCircular || known?.isCircular === true });
    used.set(name, target);
    return { $ref: DEFS + name, ...(target.readOnly === true && { readOnly: true }) };
  }

  return {
    write: (source) => write(source, [], true),
    writeDefinitions() {
      const definitions = new Map<string, Schema>();
      // Writing one may add others, which this loop then reaches.
      for (const [name, target] of used) definitions.set(name, enter(target, [], false));
      return definitions;
    },
  };
}

function nameDefinition(reference: string, shared: Shared): string {
  const last = reference.slice(reference.lastIndexOf('/') + 1);
  const plain = last.replace(/[^\w.-]/g, '_').replace(/^_+/, '') || 'schema';
  const isTaken = plain in Object.prototype || [...shared.values()].some(({ name }) => name === plain);
  // No plain name starts with an underscore.
  return isTaken ? `_${shared.size}_${plain}` : plain;
}
