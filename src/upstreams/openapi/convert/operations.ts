// The operations in a document, before any of their references is followed.
import { messageOf } from '../../../platform/operator-error.js';
import { asList, asNode, asText, type Node, type References } from './references.js';

/** An operation as the document has it. Nothing that it refers to has been read. */
export interface ListedOperation {
  /** The method is in upper case. */
  readonly method: string;
  readonly path: string;
  /** The two together, which no other operation has. */
  readonly label: string;
  readonly id: string | undefined;
  readonly tags: readonly string[];
  readonly source: unknown;
  readonly pathItem: Node;
}

interface UnreadablePath {
  readonly path: string;
  readonly reason: string;
}

const METHODS = ['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace', 'query'];

export function listOperations(document: Node, references: References) {
  const operations: ListedOperation[] = [];
  const unreadable: UnreadablePath[] = [];
  for (const [path, entry] of Object.entries(asNode(document.paths))) {
    if (path.startsWith('x-') || entry === null) continue;
    try {
      const pathItem = references.follow(entry, 'the path');
      for (const key of Object.keys(pathItem).filter((key) => METHODS.includes(key))) {
        const [method, source] = [key.toUpperCase(), pathItem[key]];
        const { operationId, tags } = asNode(source);
        operations.push({
          method,
          path,
          label: `${method} ${path}`,
          id: readName(operationId),
          tags: [...new Set(asList(tags).flatMap((tag) => readName(tag) ?? []))],
          source,
          pathItem,
        });
      }
    } catch (error) {
      unreadable.push({ path, reason: messageOf(error) });
    }
  }
  return { operations, unreadable };
}

/** YAML reads an unquoted name of digits as a number. */
function readName(value: unknown): string | undefined {
  return typeof value === 'number' ? String(value) : asText(value);
}
