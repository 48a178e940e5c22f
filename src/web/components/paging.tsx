// This module splits a list that is in memory into numbered pages.
import type { JSX } from 'hono/jsx/jsx-runtime';

export interface Page<Item> {
  readonly items: readonly Item[];
  /** Pages are numbered from 1. */
  readonly number: number;
  readonly last: number;
}

/** A number that the list does not have gives the nearest page. */
export function toPage<Item>(all: readonly Item[], wanted: string | undefined, size: number): Page<Item> {
  const last = Math.max(1, Math.ceil(all.length / size));
  const number = Math.min(Math.max(Math.trunc(Number(wanted)) || 1, 1), last);
  return { items: all.slice((number - 1) * size, number * size), number, last };
}

interface Props {
  readonly page: Page<unknown>;
  readonly path: string;
  /** Every page's link keeps this filter. */
  readonly query?: Readonly<Record<string, string>>;
}

export function Paging({ page: { number, last }, path, query }: Props): JSX.Element | null {
  if (last === 1) return null;
  const linkTo = (page: number): string => `${path}?${new URLSearchParams({ ...query, page: String(page) })}`;
  return (
    <nav class="actions paging" aria-label="Pages of the list">
      {number > 1 && (
        <a class="button" href={linkTo(number - 1)}>
          Previous
        </a>
      )}
      <span class="muted">
        Page {number} of {last}
      </span>
      {number < last && (
        <a class="button" href={linkTo(number + 1)}>
          Next
        </a>
      )}
    </nav>
  );
}
