// The dashboard's navigation has a link for each group of pages, and tabs for the pages of the current group.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { SessionUser } from '../auth/login/sessions.js';
import type { NavLink } from './context.js';
import { Logo } from './layout.js';

interface ShownLink {
  readonly path: string;
  readonly label: string;
  readonly group: string;
  readonly count: number | undefined;
  readonly isCurrent: boolean;
}

/** Lists the pages that this user is offered. `section` is the path of the current one. */
export function listLinks(
  navigation: readonly NavLink[],
  session: SessionUser,
  section: string,
): Promise<ShownLink[]> {
  return Promise.all(
    navigation
      .filter(({ levels, isShown }) => levels.includes(session.user.level) && (isShown?.(session) ?? true))
      .map(async ({ path, label, group = label, count }) => ({
        path,
        label,
        group,
        count: await count?.(session),
        isCurrent: path === section,
      })),
  );
}

export function Navigation({ session, links }: { session: SessionUser; links: ShownLink[] }): JSX.Element {
  const current = links.find(({ isCurrent }) => isCurrent)?.group;
  const tabs = links.filter(({ group }) => group === current);
  const groups = links
    .filter((link) => link === links.find(({ group }) => group === link.group))
    .map((link) => ({ ...link, label: link.group, isCurrent: link.group === current }));
  return (
    <header>
      <div class="bar">
        <Logo />
        <nav aria-label="Dashboard">
          {groups.map((link) => link.group !== 'Settings' && <Link {...link} />)}
        </nav>
        <span id="signed-in">
          <span>Signed in as</span> <b>{session.user.id}</b>
          {session.isInTeam && ` · ${session.user.level}`}
        </span>
        {groups.map((link) => link.group === 'Settings' && <Link {...link} />)}
      </div>
      {tabs.length > 1 && (
        <nav class="tabs" aria-label={current}>
          {tabs.map((link) => (
            <Link {...link} />
          ))}
        </nav>
      )}
    </header>
  );
}

function Link({ path, label, count, isCurrent }: ShownLink): JSX.Element {
  return (
    <a href={path} aria-current={isCurrent ? 'page' : undefined}>
      {label}
      {count !== undefined && (
        <span id={`${label.toLowerCase()}-count`} class="count" data-live="" hidden={count === 0}>
          {count}
        </span>
      )}
    </a>
  );
}
