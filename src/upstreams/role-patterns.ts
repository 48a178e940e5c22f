// The patterns in a tunnelled service's roles: exact names, prefixes and regular expressions that match in linear
// time.
import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';

export const ROLE_FAMILIES = ['tools', 'prompts', 'resources'] as const;

export type RoleFamily = (typeof ROLE_FAMILIES)[number];

/** Most patterns are a name, or a prefix and a star, and need no engine. */
type RolePattern =
  | { readonly kind: 'exact' | 'prefix'; readonly text: string }
  | { readonly kind: 'expression'; readonly source: string };

export interface Expression {
  /** Matching takes at most this many steps for each character. */
  readonly size: number;
  matches(name: string): boolean;
}

const SPECIAL = /[*+?()[\]{}|^$\\]/;
/** An escape, a character class or one character. */
const TOKEN = /\\.|\[(?:\\.|[^\\\]])*\]|./gs;
/** JavaScript reads these as the bare letter, and RE2 as commands. */
const NEEDLESS_ESCAPE = /^\\(?![bBcdDfknrsStuvwWx])[A-Za-z]$/;

export function readPattern(pattern: string, family: RoleFamily): RolePattern {
  if (family === 'resources' ? !SPECIAL.test(pattern) : /^[\w.-]*$/.test(pattern))
    return { kind: 'exact', text: pattern };
  const text = pattern.replace(/\.?\*$/, '');
  if (text !== pattern && !SPECIAL.test(text) && !text.includes('.')) return { kind: 'prefix', text };
  const source = pattern.replace(TOKEN, (token, at: number) => {
    if (token === '*') return pattern[at - 1] === '.' ? token : '.*';
    if (token[0] !== '[' || token.length === 1) return dropNeedlessEscape(token);
    return `[${token.slice(1).replace(/\\.|\[/gs, (part) => (part === '[' ? '\\[' : dropNeedlessEscape(part)))}`;
  });
  return { kind: 'expression', source };
}

function dropNeedlessEscape(token: string): string {
  return NEEDLESS_ESCAPE.test(token) ? token.slice(1) : token;
}

/** Estimates an expression's length with its repeats written out. Compiling does that, so ask this first. */
export function estimateSize(source: string): number {
  let [length, factor] = [source.length, 1];
  for (const [, group, least, most] of source.matchAll(/(\)?)\{(\d+)(?:,(\d*))?\}/g)) {
    const count = Math.max(1, Number(least), Number(most ?? 0));
    if (group) factor *= count;
    else length += count;
  }
  return length * factor;
}

/** Throws if it is not a regular expression, or is one that cannot be matched in linear time. */
export function compileExpression(source: string): Expression {
  if (/(?<!\\)\(\?[a-z-]/i.test(source)) throw new Error('flags are not allowed');
  // Services write their patterns for JavaScript, so its parser checks them, though it never runs one.
  void new RegExp(source);
  // Stored lists are built synchronously, so `import()` would not do. Without an expression it is never loaded.
  const engine: typeof RE2JS = createRequire(import.meta.url)('re2js').RE2JS;
  const compiled = engine.compile(engine.translateRegExp(source));
  // `testExact` would keep a cache of up to 8 MB for each expression.
  return { size: compiled.programSize(), matches: (name) => compiled.matcher(name).matches() };
}
