// The guard on parameter names that a caller chooses, which must not override a method or a credential.
import { followPointer } from '../../../mcp/json-pointer.js';
import { isRecord } from '../../../mcp/raw-json.js';
import { quote } from '../../../platform/text.js';
import { BadArgument } from './arguments.js';
import type { Pair, Slot } from './serialization.js';

export const METHOD_OVERRIDES = ['_method', 'x-http-method-override', '$httpMethod'];

/** Frameworks read these from any query or form, whatever the document says. */
export const AMBIENT_NAMES = [...METHOD_OVERRIDES, 'access_token'];

/** Names that some server takes for the same: PHP reads `api.key` and `api_key[0]` as `api_key`, and ASP.NET ignores case. */
export function foldName(name: string): string {
  const whole = name.trim().toLowerCase().replace(/^\[+/, '');
  return whole.replace(/\[[^\]]*\].*|[\]\0].*/s, '').replace(/[ .[-]/g, '_');
}

/**
 * The keys of an exploded object become names in the request. Each must be one that its schema lists, or, where
 * the schema is a free-form map, one that means nothing else there.
 */
export function guardChosenNames(
  pairs: readonly Pair[],
  slot: Slot,
  inputSchema: Readonly<Record<string, unknown>>,
  taken: readonly string[],
): void {
  const chosen = pairs.filter(({ isChosen }) => isChosen);
  if (chosen.length === 0) return;
  const { properties } = inputSchema;
  const forms = listForms(isRecord(properties) ? properties[slot.argument] : undefined, inputSchema);
  const listed = forms.flatMap((form) => (isRecord(form.properties) ? Object.keys(form.properties) : []));
  const isMap =
    listed.length === 0 || forms.some((form) => form.additionalProperties || form.patternProperties);
  const folded = new Set(taken.map(foldName));
  for (const { name } of chosen) {
    const field = quote(`${slot.argument}.${name}`, 200);
    if (!isMap && !listed.includes(name)) throw new BadArgument(`${field} is not a known field`);
    if (folded.has(foldName(name)) || foldName(name) === '')
      throw new BadArgument(`${field} cannot be sent, since that name means something else in this request`);
  }
}

/** A schema and all that it is combined with. */
function listForms(schema: unknown, root: object): Record<string, unknown>[] {
  const forms = new Set([schema]);
  for (const form of forms) {
    if (!isRecord(form)) continue;
    if (typeof form.$ref === 'string') forms.add(followPointer(form.$ref, root));
    for (const part of [form.allOf, form.anyOf, form.oneOf].flat()) forms.add(part);
  }
  return [...forms].filter(isRecord);
}
