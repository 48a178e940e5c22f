// The full-text index of a list of tools.
import { setTimeout as pause } from 'node:timers/promises';
import MiniSearch from 'minisearch';
import { isRecord, tryParseObject } from '../../mcp/raw-json.js';
import { printable } from '../../platform/text.js';
import type { CatalogEntry } from '../catalog/entries.js';
import { Abbreviations } from './abbreviations.js';
import { listCompounds, rootOf, splitWords, toTerms } from './words.js';

export interface FoundTool {
  readonly name: string;
  /** One line. */
  readonly description: string;
}

export interface IndexedTool extends FoundTool {
  readonly nameTerms: readonly string[];
  readonly lineTerms: readonly string[];
  /** These come from its first line up to a preposition, which says what the tool does and not where. */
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
export async function buildIndex(entries: readonly CatalogEntry[]): Promise<ToolIndex> {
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

function toIndexedTool(
  { exposedName, roles }: CatalogEntry,
  { name, line, details }: ToolTexts,
): IndexedTool {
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

/** What a tool is searched by. `inputs` are its arguments' names, and `notes` their descriptions. */
type ToolTexts = Readonly<Record<'name' | 'line' | 'server' | 'details' | 'inputs' | 'notes', string>>;

/** What a tool does comes first, and a server must not be able to fill the memory with the rest. */
const FIELD_LENGTH = 600;
const LINE_LENGTH = 160;
const NOTE_LENGTH = 100;

/** Returns nothing for a tool that is only for an app's view, which clients keep from the model. */
function readTexts(entry: CatalogEntry): ToolTexts | undefined {
  const { exposedName, server, source, listed, listedLocally } = entry;
  const tool = tryParseObject((listed ?? listedLocally)?.modern ?? '') ?? {};
  const visibility = toRecord(toRecord(tool._meta).ui).visibility;
  if (Array.isArray(visibility) && !visibility.includes('model')) return undefined;

  const title = toText(tool.title ?? toRecord(tool.annotations).title);
  // A link's address says nothing of the tool.
  const description = toText(tool.description).replace(/\]\([^)\s]*\)|https?:\/\/\S+/g, (link) =>
    link[0] === ']' ? ']' : '',
  );
  const [lead = ''] = description.trim().split(/\n|(?<=[.!?])\s/, 1);
  const prefix = `${source.config.prefix}_`;
  return {
    name: exposedName.startsWith(prefix) ? exposedName.slice(prefix.length) : exposedName,
    line: cutLine(lead || title),
    server: `${server} ${prefix}`,
    details: `${title} ${listCompounds(`${exposedName} ${lead}`)} ${description}`,
    inputs: listInputs(tool.inputSchema),
    notes: listNotes(tool.inputSchema),
  };
}

/** The arguments' names and fixed values: "close" is found by a `state` that may be "closed". */
function listInputs(schema: unknown): string {
  return Object.entries(toRecord(toRecord(schema).properties))
    .slice(0, FIELD_LENGTH)
    .flatMap(([name, property]) => {
      const values = toRecord(property).enum;
      return [name, ...(Array.isArray(values) ? values.slice(0, 8).map(toText) : [])];
    })
    .join(' ');
}

function listNotes(schema: unknown): string {
  return Object.values(toRecord(toRecord(schema).properties))
    .slice(0, FIELD_LENGTH)
    .map((property) => toText(toRecord(property).description).slice(0, NOTE_LENGTH))
    .join(' ');
}

function cutLine(text: string): string {
  const characters = [...printable(text.replace(/\s+/g, ' ')).trim()];
  return characters.slice(0, LINE_LENGTH).join('') + (characters.length > LINE_LENGTH ? '…' : '');
}

function toText(value: unknown): string {
  return typeof value === 'string' ? value.slice(0, 2 * FIELD_LENGTH) : '';
}

function toRecord(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}
