// The resolver for $ref, which never leaves the document.
import { $Refs } from '@apidevtools/json-schema-ref-parser';
import { isRecord } from '../../../mcp/raw-json.js';
import { quote } from '../../../platform/text.js';

export type Node = Record<string, unknown>;

export interface References {
  /** What a `$ref` points at, which may be a reference itself. Always the same object. */
  lookUp(reference: string): unknown;
  /** The object behind any chain of references, with what is written beside them laid over it. */
  follow(value: unknown, what: string): Node;
}

const MAX_CHAIN = 64;

/** Resolves within the document alone. Nothing here can read a file or open a connection. */
export function createReferences(document: Node): References {
  const parser = new $Refs();
  parser._add('/document').value = document;
  const found = new Map<string, unknown>();

  function lookUp(reference: string): unknown {
    if (!reference.startsWith('#'))
      throw new Error(
        `the reference ${quote(reference, 128)} leads out of the document, and is not followed: bundle the document into one file`,
      );
    if (!found.has(reference)) found.set(reference, find(reference));
    const target = found.get(reference);
    if (!isRecord(target) && typeof target !== 'boolean')
      throw new Error(`the reference ${quote(reference, 128)} leads to nothing in the document`);
    return target;
  }

  function find(reference: string): unknown {
    try {
      // Unlike `get`, this stops at the target, whose own `$ref` may have keywords beside it.
      return parser._resolve(reference, '', { resolve: { external: false } }, undefined, false)?.value;
    } catch {
      return undefined;
    }
  }

  function follow(value: unknown, what: string): Node {
    let [current, beside] = [value, {}];
    for (let hops = 0; hops < MAX_CHAIN; hops++) {
      if (!isRecord(current)) throw new Error(`${what} is not an object`);
      const { $ref, ...rest } = current;
      if (typeof $ref !== 'string') return { ...rest, ...beside };
      [current, beside] = [lookUp($ref), { ...rest, ...beside }];
    }
    throw new Error(`${what} is a circle of references`);
  }

  return { lookUp, follow };
}

export function asNode(value: unknown): Node {
  return isRecord(value) ? value : {};
}

export function asList(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Trimmed text, or nothing if there is none. */
export function asText(value: unknown): string | undefined {
  return (typeof value === 'string' && value.trim()) || undefined;
}
