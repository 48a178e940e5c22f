// These functions edit JSON text and keep its comments and layout.
import { createScanner, findNodeAtLocation, type Node, parseTree } from 'jsonc-parser';

// jsonc-parser's own `modify` drops the comments between an entry and its neighbour, and moves others.

/**
 * Adds a value at the end of its object, with any objects on the way to it. No other text is moved.
 * `written` is the value's text, if it has been written before.
 */
export function insertJSON(
  text: string,
  path: readonly string[],
  value: unknown,
  eol: string,
  written?: string,
): string {
  const root = parseTree(text, [], { allowTrailingComma: true });
  if (!root) return insertJSON(`${text.trimEnd()}${text.trim() && eol}{}${eol}`, path, value, eol);
  const parentPath = path.slice(0, -1);
  const key = path.at(-1) ?? '';
  const parent = findNodeAtLocation(root, parentPath);
  if (!parent) return insertJSON(text, parentPath, { [key]: value }, eol);

  const close = endOf(parent) - 1;
  const last = parent.children?.at(-1);
  const step = findIndent(text, root.children?.[0]?.offset ?? 0) || '  ';
  const outer = findIndent(text, parent.offset);
  const indent = (last && startsLine(text, last.offset) && findIndent(text, last.offset)) || outer + step;
  const property = `${JSON.stringify(key)}: ${written ?? JSON.stringify(value, null, step).replaceAll('\n', eol + indent)}`;

  const hasTrailingComma = last !== undefined && findComma(text, endOf(last)) !== undefined;
  const head =
    last && !hasTrailingComma
      ? `${text.slice(0, endOf(last))},${text.slice(endOf(last), close)}`
      : text.slice(0, close);
  return `${head.trimEnd()}${eol}${indent}${property}${hasTrailingComma ? ',' : ''}${eol}${outer}${text.slice(close)}`;
}

/** Removes a key with its value and one comma. Comments outside the value stay. */
export function removeJSON(text: string, path: readonly string[]): string {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const property = root && findNodeAtLocation(root, [...path])?.parent;
  if (!property) return text;
  const siblings = property.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(property) - 1];

  // Each cut is made before one that lies earlier in the text, so that offsets stay true.
  const after = findComma(text, endOf(property));
  if (after !== undefined) return cutLines(cut(text, after, after + 1), property.offset, endOf(property));
  const rest = cutLines(text, property.offset, endOf(property));
  const before = previous && findComma(rest, endOf(previous));
  return before === undefined ? rest : cut(rest, before, before + 1);
}

/** Returns a value as it is written, with the comments inside it. */
export function sliceJSON(text: string, path: readonly string[]): string | undefined {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const node = root && findNodeAtLocation(root, [...path]);
  return node && text.slice(node.offset, endOf(node));
}

export function renameJSON(text: string, path: readonly string[], name: string): string {
  const root = parseTree(text, [], { allowTrailingComma: true });
  const key = root && findNodeAtLocation(root, [...path])?.parent?.children?.[0];
  return key ? text.slice(0, key.offset) + JSON.stringify(name) + text.slice(endOf(key)) : text;
}

function endOf(node: Node): number {
  return node.offset + node.length;
}

/** Returns the offset of the next token, if that is a comma. */
function findComma(text: string, from: number): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(from);
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

function findLineStart(text: string, offset: number): number {
  const head = text.slice(0, offset);
  return Math.max(head.lastIndexOf('\n'), head.lastIndexOf('\r')) + 1;
}

function findIndent(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(findLineStart(text, offset), offset))?.[0] ?? '';
}

function startsLine(text: string, offset: number): boolean {
  return text.slice(findLineStart(text, offset), offset).trim() === '';
}

function cut(text: string, start: number, end: number): string {
  return text.slice(0, start) + text.slice(end);
}

/** Cuts the text, and its line too where it would be left blank. */
function cutLines(text: string, start: number, end: number): string {
  const [tail = '', lineEnd] = /^[ \t]*(\r\n?|\n)?/.exec(text.slice(end)) ?? [];
  if (!lineEnd) return cut(text, start, end + tail.length);
  return startsLine(text, start)
    ? cut(text, findLineStart(text, start), end + tail.length)
    : cut(text, start, end);
}
