import { isRecord, tryParseObject } from '../../mcp/raw-json.js';
import { printable } from '../../platform/text.js';
import type { Entry } from '../entries.js';
import { listCompounds } from './words.js';

/** What a tool is searched by. `inputs` are its arguments' names, and `notes` their descriptions. */
export type ToolTexts = Readonly<Record<'name' | 'line' | 'server' | 'details' | 'inputs' | 'notes', string>>;

/** What a tool does comes first, and a server must not be able to fill the memory with the rest. */
export const FIELD_LENGTH = 600;
const LINE_LENGTH = 160;
const NOTE_LENGTH = 100;

/** Undefined for a tool that is only for an app's view, which clients keep from the model. */
export function readTexts(entry: Entry): ToolTexts | undefined {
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
