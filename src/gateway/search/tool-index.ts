import { setTimeout as pause } from 'node:timers/promises';
import MiniSearch from 'minisearch';
import type { Entry } from '../entries.js';
import { Abbreviations } from './abbreviations.js';
import { FIELD_LENGTH, readTexts, type ToolTexts } from './tool-texts.js';
import { rootOf, splitWords, toTerms } from './words.js';

export interface FoundTool {
  readonly name: string;
  /** One line. */
  readonly description: string;
}

export interface IndexedTool extends FoundTool {
  readonly nameTerms: readonly string[];
  readonly lineTerms: readonly string[];
  /** Of its line up to the first preposition, which is what it does without where. */
  readonly gistTerms: readonly string[];
  readonly onlyReads: boolean;
  readonly isList: boolean;
  readonly isDeprecated: boolean;
}

export interface ToolIndex {
  /** A result's id is its place in `tools`. */
  readonly terms: MiniSearch;
  readonly tools: readonly IndexedTool[];
  readonly abbreviations: ReadonlyMap<string, string>;
  /** The terms of the tools' names and lines, by their root. */
  readonly relatives: ReadonlyMap<string, ReadonlySet<string>>;
  readonly wordCount: number;
}

const FIELD_WEIGHTS: Record<keyof ToolTexts, number> = {
  name: 1,
  line: 1.5,
  server: 0.5,
  details: 0.5,
  inputs: 0.5,
  notes: 0.3,
};

const LIST_WORDS = ['list', 'search', 'all'];
const PREPOSITION = / (?:at|by|for|from|in|of|on|to|with) /;
/** Further down, the word is more likely about one argument. */
const DEPRECATED = /^.{0,300}\bdeprecated\b/is;

const SLICE_MS = 4;
/** A call takes several turns of the event loop, so yielding one would put a slice between each two. */
const PAUSE_MS = 1;

/** Indexes the tools as they are listed, a few milliseconds at a time. */
export async function buildIndex(entries: readonly Entry[]): Promise<ToolIndex> {
  const terms = new MiniSearch({
    fields: Object.keys(FIELD_WEIGHTS),
    tokenize: (text) => text.split(' '),
    processTerm: (term) => term,
    searchOptions: { boost: FIELD_WEIGHTS },
  });
  const tools: IndexedTool[] = [];
  const abbreviations = new Abbreviations();
  const relatives = new Map<string, Set<string>>();
  let wordCount = 0;
  let sliceEnd = 0;
  for (const entry of entries) {
    if (performance.now() > sliceEnd) {
      await pause(PAUSE_MS);
      sliceEnd = performance.now() + SLICE_MS;
    }
    const texts = readTexts(entry);
    if (!texts) continue;
    const fields: Record<string, string> = {};
    for (const [field, text] of Object.entries(texts)) {
      const words = toTerms(text.slice(0, FIELD_LENGTH));
      fields[field] = words.join(' ');
      wordCount += words.length;
    }
    terms.add({ id: tools.length, ...fields });

    const tool = toIndexedTool(entry, texts);
    tools.push(tool);
    abbreviations.learn(texts.line);
    for (const term of [...tool.nameTerms, ...tool.lineTerms]) {
      const root = rootOf(term);
      relatives.set(root, (relatives.get(root) ?? new Set<string>()).add(term));
    }
  }
  return { terms, tools, abbreviations: abbreviations.list(), relatives, wordCount };
}

function toIndexedTool({ exposedName, roles }: Entry, { name, line, details }: ToolTexts): IndexedTool {
  return {
    name: exposedName,
    description: line,
    nameTerms: toTerms(name),
    lineTerms: toTerms(line),
    gistTerms: toTerms(line.split(PREPOSITION, 1).join()),
    onlyReads: roles.has('read'),
    isList: splitWords(`${name} ${line}`).some((word) => LIST_WORDS.includes(word)),
    isDeprecated: DEPRECATED.test(details),
  };
}
