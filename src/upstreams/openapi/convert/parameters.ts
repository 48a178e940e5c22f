// An operation's parameters and their serialization styles.
import { quote } from '../../../platform/text.js';
import type { ParameterLocation, Serialization, Style } from '../operation.js';
import type { PathTemplate } from './path-template.js';
import { asList, asNode, asText, type Node, type References } from './references.js';

/** A parameter that is to be an argument, before it has a name as one. */
export interface DeclaredParameter extends Serialization {
  readonly name: string;
  readonly in: ParameterLocation;
  readonly required: boolean;
  /** The schema is as the document has it. */
  readonly schema: unknown;
  readonly description: string | undefined;
  readonly deprecated: boolean;
}

/** Whether something other than an argument sets this parameter. */
export type IsReserved = (location: ParameterLocation, name: string) => boolean;

const DELIMITED: readonly Style[] = ['spaceDelimited', 'pipeDelimited', 'tabDelimited'];

/** The first of each is the default. Only Swagger 2.0 delimits outside the query. */
const STYLES: Readonly<Record<ParameterLocation, readonly [Style, ...Style[]]>> = {
  path: ['simple', 'label', 'matrix', ...DELIMITED],
  query: ['form', 'deepObject', ...DELIMITED],
  header: ['simple', ...DELIMITED],
  cookie: ['form'],
};

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

/** Takes the path's parameters and then the operation's, which replace them. The path's variables come first. */
export function readParameters(
  lists: readonly unknown[],
  template: PathTemplate,
  references: References,
  isReserved: IsReserved,
): DeclaredParameter[] {
  const declared = new Map<string, DeclaredParameter>();
  const declare = (source: Node) => {
    const parameter = readParameter(source);
    const name = parameter.in === 'header' ? parameter.name.toLowerCase() : parameter.name;
    declared.set(`${parameter.in} ${name}`, parameter);
  };
  // These hold for a variable that the document forgot to declare.
  for (const name of template.variables) declare({ name, in: 'path' });
  for (const name of template.queryVariables.values()) declare({ name, in: 'query', required: true });

  for (const entry of lists.flatMap(asList)) {
    const source = references.follow(entry, 'a parameter');
    if (source.in !== 'path') declare(source);
    else if (template.queryVariables.has(String(source.name)))
      declare({ ...source, in: 'query', name: template.queryVariables.get(String(source.name)) });
    else {
      // Routers mark a variable that takes the rest of the path.
      const names = [source.name, `+${source.name}`, `${source.name}+`, `${source.name}*`];
      const name = template.variables.find((variable) => names.includes(variable));
      if (name !== undefined) declare({ ...source, name });
    }
  }
  const fixed = new URLSearchParams(template.fixedQuery);
  return [...declared.values()].filter(
    ({ in: location, name }) => !isReserved(location, name) && !(location === 'query' && fixed.has(name)),
  );
}

/** The `style`, `explode` and `allowReserved` of a parameter, or of a form's field as if in a query. */
export function readSerialization(source: Node, location: ParameterLocation): Serialization {
  const styles = STYLES[location];
  const style = styles.find((known) => known === source.style) ?? styles[0];
  const explode = typeof source.explode === 'boolean' ? source.explode : /^(form|deepObject)$/.test(style);
  return { style, explode, allowReserved: location === 'query' && source.allowReserved === true };
}

function readParameter(source: Node): DeclaredParameter {
  const { name } = source;
  if (typeof name !== 'string' || name === '') throw new Error('a parameter has no name');
  if (typeof source.in !== 'string' || !Object.hasOwn(STYLES, source.in))
    throw new Error(
      `the parameter ${quote(name)} is in ${quote(String(source.in))}, not in the path, query, header or cookie`,
    );
  const location = source.in as ParameterLocation;
  if ((location === 'header' || location === 'cookie') && !TOKEN.test(name))
    throw new Error(`${quote(name)} cannot be the name of a ${location}`);
  const [contentType, media] = Object.entries(asNode(source.content))[0] ?? [];
  const fallback = location === 'path' && !contentType ? { type: 'string' } : {};
  return {
    name,
    in: location,
    ...readSerialization(source, location),
    ...(contentType && { contentType }),
    required: location === 'path' || source.required === true,
    schema: (contentType ? asNode(media).schema : source.schema) ?? fallback,
    description: asText(source.description),
    deprecated: source.deprecated === true,
  };
}
