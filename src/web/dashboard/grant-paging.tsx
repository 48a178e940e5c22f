import type { JSX } from 'hono/jsx/jsx-runtime';
import type { GrantList } from './shown-grants.js';

export function GrantPaging({ list, path }: { list: GrantList; path: string }): JSX.Element | null {
  const { isNewest, olderThan } = list;
  if (isNewest && olderThan === undefined) return null;
  return (
    <>
      {list.grants.length === 0 && <p class="empty">There are no older ones.</p>}
      <nav class="actions" aria-label="Pages of the list">
        {!isNewest && (
          <a class="button" href={path}>
            Newest
          </a>
        )}
        {olderThan !== undefined && (
          <a class="button" href={`${path}?${new URLSearchParams({ before: olderThan })}`}>
            Older
          </a>
        )}
      </nav>
    </>
  );
}
