// The resolver for $ref, which never leaves the document.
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
  const found = new Map<string, unknown>();

  function lookUp(reference: string): unknown {
    if (!reference.startsWith('#'))
      throw new Error(
        `the reference ${quote(reference, 128)} leads out of the document, and is not followed: bundle the document into one file`,
      );
    if (!found.has(reference)) found.set(reference, findTarget(document, reference, []));
    const target = found.get(reference);
    if (!isRecord(target) && typeof target !== 'boolean')
      throw new Error(`the reference ${quote(reference, 128)} leads to nothing in the document`);
    return target;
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

/**
 * Follows a JSON Pointer through any references on its way, and stops at the target, whose own `$ref` may have
 * keywords beside it. `open` lists the references that are being followed, so that a circle ends.
 */
function findTarget(document: Node, reference: string, open: readonly string[]): unknown {
  const [start, ...steps] = decodeIfValid(reference).split('/');
  if (start !== '#') return undefined;
  const keys = steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
  let value: unknown = document;
  while (keys.length > 0) {
    const parent = expand(document, value, open);
    if (typeof parent !== 'object' || parent === null) return undefined;
    // Some documents leave the slashes in a key unescaped, as in "content/application/json".
    const spellings = keys.map((_, last) => keys.slice(0, last + 1).join('/'));
    const key = [keys[0] ?? '', ...spellings.toReversed()].find((name) => Object.hasOwn(parent, name));
    if (key === undefined) return undefined;
    keys.splice(0, spellings.indexOf(key) + 1);
    value = (parent as Node)[key];
  }
  return value;
}

/** Replaces a local reference by its target, with the keywords beside it merged in. Any other value stays. */
function expand(document: Node, value: unknown, open: readonly string[]): unknown {
  if (!isRecord(value) || typeof value.$ref !== 'string' || !/^#(\/|$)/.test(value.$ref)) return value;
  const { $ref, ...beside } = value;
  if (open.includes($ref) || open.length === MAX_CHAIN) return value;
  const deeper = [...open, $ref];
  const target = expand(document, findTarget(document, $ref, deeper), deeper);
  return isRecord(target) && Object.keys(beside).length > 0 ? merge(target, beside) : target;
}

function merge(under: unknown, over: unknown): unknown {
  if (!isRecord(under) || !isRecord(over)) return over;
  const merged = Object.entries(over).map(([key, value]) => [key, merge(under[key], value)]);
  return { ...under, ...Object.fromEntries(merged) };
}

function decodeIfValid(reference: string): string {
  try {
    // A percent sign that starts no escape stands for itself.
    return decodeURIComponent(reference.replace(/%(?![\da-f]{2})/gi, '%25'));
  } catch {
    return reference;
  }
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
