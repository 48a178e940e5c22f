// The parser for JSON and YAML documents, which refuses aliases that expand without bound.
import { CORE_SCHEMA, load, mergeTag, YAMLException } from 'js-yaml';
import { printParseErrorCode, visit } from 'jsonc-parser';
import { describeAt } from '../../../config/faults.js';
import { decodeText, explainUnreadable } from '../../../config/file/text.js';
import { DocumentFault } from './loader-messages.js';

/** How many characters aliases may add. Everything after the parser sees each alias as a copy. */
const MAX_ALIAS_GROWTH = 16 * 1024 * 1024;
const NODE_SIZE = 4;

/** Parses JSON or YAML, which it tells apart by the content, since a URL has no ending to go by. */
export function parseDocument(bytes: Buffer, label: string): unknown {
  let text: string;
  try {
    text = decodeText(bytes);
  } catch (error) {
    throw new DocumentFault(`${label} ${explainUnreadable(error)}`);
  }
  const first = /\S/.exec(text)?.[0];
  if (first === undefined) throw new DocumentFault(`${label} is empty; put the API's description in it`);
  if (first === '<')
    throw new DocumentFault(`${label} is a web page or XML; give the JSON or YAML that such a page loads`);
  return first === '{' ? parseJSON(text, label) : parseYAML(text, label);
}

function parseJSON(text: string, label: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // YAML in flow style starts with a brace too.
    if (/^\s*\{\s*[\w']/.test(text)) return parseYAML(text, label);
    // V8 does not always say where.
    visit(
      text,
      {
        onError(code, _offset, _length, line, column) {
          const problem = printParseErrorCode(code).replace(/\B[A-Z]/g, ' $&');
          throw new DocumentFault(
            `${label}:${line + 1}:${column + 1}: not valid JSON (${problem.toLowerCase()}); correct it there`,
          );
        },
      },
      { disallowComments: true },
    );
    throw error;
  }
}

function parseYAML(text: string, label: string): unknown {
  try {
    // The core schema leaves dates as text.
    const options = { schema: CORE_SCHEMA.withTags(mergeTag), maxDepth: 256, maxTotalMergeKeys: 500_000 };
    const document = load(text, options);
    refuseAliasExplosion(document, label);
    return document;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const place = error.mark ? `:${error.mark.line + 1}:${error.mark.column + 1}` : '';
    throw new DocumentFault(`${label}${place}: not valid YAML (${error.reason}); correct it there`);
  }
}

/** Measures each node once, so that it takes no longer than parsing did. */
function refuseAliasExplosion(document: unknown, label: string): void {
  const sizes = new Map<object, number>();
  const longTexts = new Set<string>();
  const path: string[] = [];
  let growth = 0;

  function grow(size: number): number {
    growth += size;
    if (growth <= MAX_ALIAS_GROWTH) return size;
    const problem = Number.isFinite(size)
      ? `aliases would add more than ${MAX_ALIAS_GROWTH / 2 ** 20} MiB to the document`
      : 'this alias contains itself';
    throw new DocumentFault(`${label}: ${describeAt(path, problem)}; use $ref instead`);
  }

  function measure(node: unknown): number {
    if (typeof node === 'string' && node.length > 4096) {
      if (longTexts.has(node)) return grow(node.length);
      longTexts.add(node);
    }
    if (typeof node === 'string') return NODE_SIZE + node.length;
    if (typeof node !== 'object' || node === null) return NODE_SIZE;
    const known = sizes.get(node);
    if (known !== undefined) return grow(known);
    sizes.set(node, Number.POSITIVE_INFINITY);
    let size = NODE_SIZE;
    for (const [key, value] of Object.entries(node)) {
      path.push(key);
      size += key.length + measure(value);
      path.pop();
    }
    sizes.set(node, size);
    return size;
  }

  measure(document);
}
