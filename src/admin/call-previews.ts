// This module picks the few arguments by which a list tells held calls apart.
import type { Viewpoint } from '../access/users/levels.js';
import { type HeldCall, readArguments } from '../gateway/approvals/decisions.js';
import { isRawObject, readString } from '../mcp/raw-json.js';
import { splitObject } from '../mcp/scan-json.js';
import { revealInvisible } from '../mcp/show-json.js';
import type { Keyring } from '../store/keyring.js';
import type { QueryContext } from './context.js';
import { listVisibleHeldCalls } from './held-calls.js';

export interface PreviewedCall extends HeldCall {
  readonly preview: readonly (readonly [name: string, excerpt: string])[];
}

type Fields = ReadonlyMap<string, string>;

const SHOWN_FIELDS = 3;
const EXCERPT_LENGTH = 80;
/** An excerpt starts this far before the first difference. */
const LEAD_IN = 20;
/** Arguments can be as large as a request, so only this much of each call is kept for comparing. */
const COMPARED = { fields: 30, length: 10_000 };

/** A call shows first the arguments in which it differs from its client's other calls of the tool. A viewer is shown none. */
export async function previewHeldCalls(
  context: QueryContext & { readonly keyring: Keyring },
  viewpoint: Viewpoint,
): Promise<PreviewedCall[]> {
  const { store, keyring } = context;
  const calls = await listVisibleHeldCalls(context, viewpoint);
  if (viewpoint.user.level === 'viewer') return calls.map((call) => ({ ...call, preview: [] }));
  const read: { call: HeldCall; fields: Fields }[] = [];
  for (const call of calls)
    read.push({ call, fields: toFields((await readArguments(store.db, keyring, call)).arguments) });
  return read.map(({ call, fields }) => {
    const alike = read.filter((other) => isAlike(other.call, call));
    const compared = [...fields].map(([name, text]) => {
      const others = alike.map((other) => other.fields.get(name) ?? '').filter((other) => other !== text);
      const from = Math.max(0, ...others.map((other) => findDifference(text, other)));
      return { name, differs: others.length, excerpt: cutExcerpt(text, from) };
    });
    const shown = compared.sort((a, b) => b.differs - a.differs).slice(0, SHOWN_FIELDS);
    return { ...call, preview: shown.map(({ name, excerpt }) => [cutExcerpt(name, 0), excerpt]) };
  });
}

function isAlike(a: HeldCall, b: HeldCall): boolean {
  return a.grantID === b.grantID && a.server === b.server && a.tool === b.tool;
}

function toFields(args: string | undefined): Fields {
  const members = args !== undefined && isRawObject(args) ? [...splitObject(args)] : [];
  return new Map(
    members
      .slice(0, COMPARED.fields)
      // A slice alone would keep the whole text in memory.
      .map(([name, value]) => [
        name,
        structuredClone((readString(value) || value).slice(0, COMPARED.length)),
      ]),
  );
}

function findDifference(text: string, other: string): number {
  let index = 0;
  while (index < text.length && text[index] === other[index]) index++;
  return index;
}

function cutExcerpt(text: string, difference: number): string {
  const start = difference < EXCERPT_LENGTH - LEAD_IN ? 0 : difference - LEAD_IN;
  const end = start + EXCERPT_LENGTH;
  const excerpt = revealInvisible(text.slice(start, end).replaceAll('\n', '↵'));
  return `${start > 0 ? '…' : ''}${excerpt}${end < text.length ? '…' : ''}`;
}
