// JSON is relayed as text. Parsing and writing it again would round integers beyond 2^53 and cost far more, so
// objects are only split into members, whose values stay as they were sent.

/** One valid JSON value, on one line. */
export type RawJSON = string;

export type Members = Map<string, RawJSON>;

export type ReadonlyMembers = ReadonlyMap<string, RawJSON>;

export function writeObject(members: ReadonlyMembers): RawJSON {
  return `{${appendMembers('', members)}}`;
}

/** Adds to the members that are written already, if any. Nothing is cut afterwards, which would copy large values. */
export function appendMembers(written: string, members: ReadonlyMembers | undefined): string {
  let text = written;
  members?.forEach((value, key) => {
    text = appendMember(text, key, value);
  });
  return text;
}

export function appendMember(written: string, key: string, value: RawJSON): string {
  return `${written}${written && ','}${writeString(key)}:${value}`;
}

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

/** Does what JSON.stringify does, in a fraction of the time for a plain name. */
export function writeString(text: string): RawJSON {
  return NEEDS_NO_ESCAPE.test(text) ? `"${text}"` : JSON.stringify(text);
}

export function toMembers(object: Readonly<Record<string, unknown>>): Members {
  const members: Members = new Map();
  for (const [key, value] of Object.entries(object)) {
    if (value !== undefined) members.set(key, JSON.stringify(value));
  }
  return members;
}

export function isRawObject(value: RawJSON | undefined): boolean {
  return value !== undefined && value[0] === '{';
}

/** The string that a value holds, or undefined if it holds anything else. */
export function readString(value: RawJSON | undefined): string | undefined {
  if (value === undefined || value[0] !== '"') return undefined;
  return value.includes('\\') ? JSON.parse(value) : value.slice(1, -1);
}

export function readValue(value: RawJSON | undefined): unknown {
  return value === undefined ? undefined : JSON.parse(value);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Parses text that nothing has checked, and returns undefined unless it is a JSON object. */
export function tryParseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
