// The routes of all operations in a document, including those that are not offered as tools.
import { type ListedOperation, listOperations } from '../convert/operations.js';
import { asList, asNode, createReferences, type Node, type References } from '../convert/references.js';
import type { ConvertedTool, DocumentRoute } from '../operation.js';

/** A variable that shares its segment with something else. */
const INNER_VARIABLE = /(?<!\/)\{([^{}]+)\}|\{([^{}]+)\}(?!\/|$)/g;
const MAX_SPELLINGS = 32;

export function listRoutes(document: Node, tools: readonly ConvertedTool[]): DocumentRoute[] {
  const references = createReferences(document);
  const offered = new Map<string, string[]>();
  for (const { name, operation } of tools) {
    const key = `${operation.method} ${operation.path}`;
    offered.set(key, [...(offered.get(key) ?? []), name]);
  }
  const counts = new Map<string, number>();
  return listOperations(document, references).operations.flatMap((listed) => {
    const { method } = listed;
    const path = listed.path.replace(/(\{[?&]|[?#]).*/s, '');
    const key = `${method} ${path}`;
    const names = offered.get(key) ?? [];
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    const route = { method, path, tools: names, ...(count > names.length && { isLeftOut: true }) };
    return listSpellings(path, listed, references).map((spelling) =>
      spelling === path ? route : { ...route, spelling },
    );
  });
}

/** A router tells `{sha}.{type}` from `{sha}` by the few values that `type` may have, so those are written in. */
function listSpellings(path: string, listed: ListedOperation, references: References): string[] {
  let spellings = [path];
  for (const [variable, after, before] of path.matchAll(INNER_VARIABLE)) {
    const choices = readChoices(after ?? before, listed, references);
    if (choices.length > 0 && choices.length * spellings.length <= MAX_SPELLINGS)
      spellings = spellings.flatMap((each) => choices.map((choice) => each.replace(variable, () => choice)));
  }
  return spellings;
}

function readChoices(
  name: string | undefined,
  { source, pathItem }: ListedOperation,
  references: References,
) {
  try {
    const parameter = [pathItem.parameters, asNode(source).parameters]
      .flatMap(asList)
      .map((entry) => references.follow(entry, 'a parameter'))
      .findLast((each) => each.in === 'path' && each.name === name);
    return asList(references.follow(parameter?.schema, 'a schema').enum).map(String);
  } catch {
    // The conversion reports what is malformed.
    return [];
  }
}
