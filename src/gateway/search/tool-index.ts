import { setTimeout as pause } from 'node:timers/promises';
import MiniSearch from 'minisearch';
import { isRecord, tryParseObject } from '../../mcp/raw-json.js';
import { printable } from '../../platform/text.js';
import type { Entry } from '../entries.js';
import { Abbreviations } from './abbreviations.js';
import { toTerms } from './words.js';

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
}

export interface ToolIndex {
  /** A result's id is its place in `tools`. */
  readonly terms: MiniSearch;
  readonly tools: readonly IndexedTool[];
  readonly abbreviations: ReadonlyMap<string, string>;
  readonly wordCount: number;
}

const FIELD_WEIGHTS = { name: 1, line: 1.5, server: 0.5, details: 0.5, inputs: 0.5 };

const PREPOSITION = / (?:at|by|for|from|in|of|on|to|with) /;

const LINE_LENGTH = 160;
/** What a tool does comes first, and a server must not be able to fill the memory with the rest. */
const FIELD_LENGTH = 600;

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
  let wordCount = 0;
  let sliceEnd = 0;
  for (const entry of entries) {
    if (performance.now() > sliceEnd) {
      await pause(PAUSE_MS);
      sliceEnd = performance.now() + SLICE_MS;
    }
    const texts = readTexts(entry);
    if (!texts) continue;
    const fields = Object.entries(texts).map(
      ([field, text]) => [field, toTerms(text.slice(0, FIELD_LENGTH))] as const,
    );
    terms.add({
      id: tools.length,
      ...Object.fromEntries(fields.map(([field, words]) => [field, words.join(' ')])),
    });
    for (const [, words] of fields) wordCount += words.length;
    abbreviations.learn(texts.line);
    tools.push({
      name: entry.exposedName,
      description: texts.line,
      nameTerms: toTerms(texts.name),
      lineTerms: toTerms(texts.line),
      gistTerms: toTerms(texts.line.split(PREPOSITION, 1).join()),
      onlyReads: entry.roles.has('read'),
    });
  }
  return { terms, tools, abbreviations: abbreviations.list(), wordCount };
}

/** Undefined for a tool that is only for an app's view, which clients keep from the model. */
function readTexts(entry: Entry): Record<keyof typeof FIELD_WEIGHTS, string> | undefined {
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
    details: `${title} ${description}`,
    inputs: listInputs(tool.inputSchema),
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
