// This module splits a list into numbered pages.
import type { JSX } from 'hono/jsx/jsx-runtime';

export interface Page<Item> {
  readonly items: readonly Item[];
  /** Pages are numbered from 1. */
  readonly number: number;
  readonly last: number;
}

export function toPage<Item>(all: readonly Item[], wanted: string | undefined, size: number): Page<Item> {
  const { offset, ...position } = locatePage(all.length, wanted, size);
  return { items: all.slice(offset, offset + size), ...position };
}

/** A number that the list does not have gives the nearest page. */
export function locatePage(count: number, wanted: string | undefined, size: number) {
  const last = Math.max(1, Math.ceil(count / size));
  const number = Math.min(Math.max(Math.trunc(Number(wanted)) || 1, 1), last);
  return { offset: (number - 1) * size, number, last };
}

interface Props {
  readonly page: Page<unknown>;
  readonly path: string;
  /** Every page's link keeps this filter. */
  readonly query?: Readonly<Record<string, string>>;
  /** A page's second list needs a parameter and a label of its own. */
  readonly parameter?: string;
  readonly label?: string;
}

export function Paging({
  page: { number, last },
  path,
  query,
  parameter = 'page',
  label = 'Pages of the list',
}: Props): JSX.Element | null {
  if (last === 1) return null;
  const linkTo = (page: number): string =>
    `${path}?${new URLSearchParams({ ...query, [parameter]: String(page) })}`;
  return (
    <nav class="actions paging" aria-label={label}>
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
