// This module prints a command's listings, as a table or as JSON.
import type { Output } from '../../platform/output.js';
import { printable } from '../../platform/text.js';

export function sayJSON(output: Output, value: unknown): void {
  for (const line of JSON.stringify(value, null, 2).split('\n')) output.say(line);
}

/** Prints what a command has made: as JSON with `--json`, and otherwise as a line. */
export function sayCreated(
  output: Output,
  { json }: { json?: boolean | undefined },
  value: object,
  line: string,
): void {
  if (json) sayJSON(output, value);
  else output.say(line);
}

export function sayTable(
  output: Output,
  headings: readonly string[],
  rows: readonly (readonly string[])[],
): void {
  const lines = [headings, ...rows].map((cells) => cells.map(printable));
  const widths = headings.map((_, column) => Math.max(...lines.map((cells) => cells[column]?.length ?? 0)));
  for (const cells of lines) {
    output.say(
      cells
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    );
  }
}

/** Prints a JSON array with `--json`, and otherwise a table, or a line that says what to do about an empty one. */
export function sayListing<T>(
  output: Output,
  items: readonly T[],
  view: {
    readonly json: boolean | undefined;
    readonly empty: string;
    readonly columns: Readonly<Record<string, (item: T) => string>>;
  },
): void {
  const cells = Object.values(view.columns);
  const rows = items.map((item) => cells.map((cell) => cell(item)));
  if (view.json) sayJSON(output, items);
  else if (items.length === 0) output.say(view.empty);
  else sayTable(output, Object.keys(view.columns), rows);
}

/** Shortens an ISO time to the minute, in UTC. */
export function formatTime(iso: string): string {
  return `${iso.slice(0, 16)}Z`;
}
