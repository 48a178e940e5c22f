// Most unknown keys belong to other programs and are ignored. This module reports those that look like a misspelling
// or a restriction.

import { findLikelySpelling } from '../platform/near-miss.js';
import { ConfigFault, type Warn } from './faults.js';
import type { KnownKeys } from './schema/keys.js';
import { isTable, type KeyPath, type Table } from './table.js';

interface RestrictionKind {
  /** This matches a word of the key. */
  readonly words: RegExp;
  /** The key says what is allowed, so `false` and a list restrict, and `true` does not. */
  readonly allows?: true;
  /** The word is common in harmless keys too, such as `disableTelemetry`. */
  readonly isVague?: true;
  readonly fix: string;
}

const HIDE = 'list those tools under "hide" in the server\'s entry';
const ONLY = 'list the allowed tools under "only" in the server\'s entry, or use the server\'s own options';
const CONFINE = 'set "sandbox" in the entry of a local server';

const RESTRICTION_KINDS: readonly RestrictionKind[] = [
  {
    words: /^(readonly|ro)$/,
    fix: 'set "ask": ["@writes"] in the server\'s entry, or grant only its role "read"',
  },
  { words: /^(sandbox|jail|chroot|confine|offline)/, fix: CONFINE },
  { words: /^(network|networking|net|internet|egress)$/, allows: true, fix: CONFINE },
  {
    words: /^(den(y|ied)|(dis|not)allow|forbid|prohibit|black|blocklist|blocked|banned|hid(e|den))/,
    fix: HIDE,
  },
  {
    words: /^(ask|confirm.*|approv.*|consent)$/,
    fix: 'list those tools under "ask" in the server\'s entry',
  },
  { words: /^pin(s|ned|ning)?$/, fix: 'set "pin" in the server\'s entry' },
  { words: /^isolat/, fix: 'set "isolation": "grant" in the server\'s entry' },
  { words: /^(ratelimits?|throttle|quota)$/, fix: 'give the grant a limit of calls a minute' },
  {
    words: /^(restrict|permission|polic(y|ies)$|acl$|guard|protect|safemode$|only$)/,
    fix: 'use "hide", "only", "ask" or "policy" in the server\'s entry',
  },
  { words: /^(allow|whitelist|permit)/, allows: true, fix: ONLY },
  { words: /^(disabled?|excluded?|excludes|ignored?|block|ban|skip|no|locked)$/, isVague: true, fix: HIDE },
  { words: /^(filters?|rules|safe|limits?|max)$/, isVague: true, fix: ONLY },
  {
    words: /^(enabled?|included?|includes|active|writes?|writable|access)$/,
    allows: true,
    isVague: true,
    fix: ONLY,
  },
];

/** These words name what a restriction may be about, and the small words around it. */
const SUBJECTS =
  /^((tool|prompt|resource|operation|command|server|path|dir|folder|file|host|domain|user|group|call|list|name)s?|directories|mcp|require[sd]?|is|can|per|minute)$/;

/** These lift a client's own questions, so nothing is lost by ignoring them. */
const LIFTS_A_RESTRICTION = /^(auto ?(approve|allow|confirm)|always ?allow)/;

const OFF = /^(false|no|off|none|never|auto|)$/i;

/** Ignoring a key that reads as a restriction would allow more than the operator meant to. */
export function refuseUnknownRestrictions(table: Table, known: readonly string[], path: KeyPath): void {
  for (const [key, value] of table) {
    if (known.includes(key) || isComment(key)) continue;
    refuse([...path, key], findKind(key, value, { isStrict: false }));
    if (isTable(value)) refuseUnknownRestrictions(value, [], [...path, key]);
  }
}

/** Refuses only a key that is nothing but a restriction, because this table holds many keys of other kinds. */
export function refuseMisplacedRestriction(key: string, value: unknown, path: KeyPath): void {
  refuse([...path, key], findKind(key, value, { isStrict: true }));
}

export function holdsRestriction(key: string, value: unknown): boolean {
  if (isComment(key)) return false;
  const inner = isTable(value) ? [...value] : [];
  return (
    Boolean(findKind(key, value, { isStrict: false })) || inner.some((pair) => holdsRestriction(...pair))
  );
}

function refuse(path: KeyPath, kind: RestrictionKind | undefined): void {
  if (kind) throw new ConfigFault(path, `restricts nothing here; ${kind.fix}, and remove this key`);
}

function isComment(key: string): boolean {
  return /^(\/\/|#)/.test(key);
}

function findKind(
  key: string,
  value: unknown,
  { isStrict }: { isStrict: boolean },
): RestrictionKind | undefined {
  const phrase = key
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .replace(/\b(read|rate|safe|not) (only|limits?|mode|allowed)\b/, '$1$2')
    .trim();
  if (value === null || isComment(key) || LIFTS_A_RESTRICTION.test(phrase)) return undefined;
  const words = phrase.split(' ');
  const isPlain = words.every(
    (word) => SUBJECTS.test(word) || RESTRICTION_KINDS.some((kind) => kind.words.test(word)),
  );
  if (isStrict && !isPlain) return undefined;
  // The first word that fits decides, so that `disableNetwork` is read as its verb says.
  const kind = words
    .map((word) => RESTRICTION_KINDS.find((each) => each.words.test(word) && (isPlain || !each.isVague)))
    .find(Boolean);
  if (!kind) return undefined;
  return (kind.allows ? allowsEverything(value) : isOff(value)) ? undefined : kind;
}

function allowsEverything(value: unknown): boolean {
  return value === true || value === '*' || (Array.isArray(value) && value.includes('*'));
}

function isOff(value: unknown): boolean {
  if (isTable(value)) return value.size === 0;
  return Array.isArray(value) ? value.length === 0 : OFF.test(String(value));
}

/** Unknown keys belong to other programs and pass in silence, unless they look like one of ours. */
export function reportNearMisses(table: Table, known: KnownKeys, path: KeyPath, warn: Warn): void {
  const keys = [...known.restricting, ...known.others];
  for (const key of table.keys()) {
    const likely = keys.includes(key) || isComment(key) ? undefined : findLikelySpelling(key, keys);
    if (likely === undefined) continue;
    if (known.restricting.includes(likely))
      throw new ConfigFault([...path, key], `unknown key; did you mean "${likely}"? Rename or remove it`);
    warn([...path, key], `unknown key, ignored; did you mean "${likely}"?`);
  }
}
