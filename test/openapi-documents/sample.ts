import fc from 'fast-check';

const FORMATS = {
  date: '2026-01-02',
  'date-time': '2026-01-02T03:04:05Z',
  uuid: '00000000-0000-4000-8000-000000000000',
};

/** The least that a schema asks for. */
export function sample(schema, root = schema) {
  if (schema.$ref) return sample(root.$defs[schema.$ref.split('/').at(-1)], root);
  if (schema.enum) return schema.enum[0];
  if (schema.anyOf) {
    const { anyOf, ...rest } = schema;
    const [first] = anyOf;
    const required = [...(rest.required ?? []), ...(first.required ?? [])];
    return sample(
      { ...rest, ...first, required, properties: { ...rest.properties, ...first.properties } },
      root,
    );
  }
  const [type = schema.required?.length ? 'object' : 'string'] = [schema.type].flat();
  if (type === 'object') {
    const members = (schema.required ?? []).map((name) => [
      name,
      sample(schema.properties?.[name] ?? {}, root),
    ]);
    return Object.fromEntries(members);
  }
  if (type === 'array') return Array.from({ length: schema.minItems || 1 }, () => sample(schema.items, root));
  if (type === 'string' && schema.pattern) return sampleMatching(schema);
  if (type === 'string')
    return FORMATS[schema.format] ?? 'abcd'.padEnd(schema.minLength ?? 0, 'a').slice(0, schema.maxLength);
  if (type === 'boolean') return true;
  return type === 'null' ? null : (schema.minimum ?? (schema.exclusiveMinimum ?? 0) + 1);
}

/** Where no match is found, the call is one that must be refused. */
function sampleMatching({ pattern, minLength = 1, maxLength = Number.POSITIVE_INFINITY }) {
  try {
    const matches = fc.sample(fc.stringMatching(new RegExp(pattern)), { seed: 1, numRuns: 50 });
    const fits = (text) =>
      /^\w[\w.@:+-]*$/.test(text) && text.length >= minLength && text.length <= maxLength;
    return matches.find(fits) ?? 'abcd';
  } catch {
    return 'abcd';
  }
}
