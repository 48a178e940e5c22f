// These routes add, edit and remove users, and set groups' ceilings.
import type { Context } from 'hono';
import { EVERYONE, pickGroups } from '../../../access/grants/ceilings.js';
import type { Ceilings } from '../../../access/grants/grant.js';
import { findProtection, mayCreateLoginLink } from '../../../access/users/levels.js';
import { isGroupName, type User } from '../../../access/users/user.js';
import { type EditedUser, explainDroppedRules } from '../../../access/users/user-changes.js';
import { viaDashboard } from '../../../admin/context.js';
import { countGroups, listAllGroupCeilings, setGroupCeiling } from '../../../admin/groups.js';
import {
  addUser,
  editUser,
  findUserByID,
  issueLoginLink,
  listSomeUsers,
  removeUser,
  type UserChangeEffects,
} from '../../../admin/users.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { describeReach, findCutRules, findReach } from '../../access-summary.js';
import snippetsScript from '../../browser/snippets.ts?inline';
import toolPickerScript from '../../browser/tool-picker.ts?inline';
import { abridge } from '../../components/abridge.js';
import { locatePage, toPage } from '../../components/paging.js';
import { requireFreshForm, StaleNotice } from '../../components/stale-form.js';
import type { AppEnv, PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { type FormRefusal, redirectWithNotice, setReceipt, toFormRefusal } from '../../notice.js';
import type { UserWarnings } from '../../page-parts.js';
import { Problem } from '../../problem.js';
import { ADMINS, ADMINS_AND_VIEWERS, type Router } from '../../router.js';
import { listOfferedServers } from '../../shown-servers.js';
import editorStyles from '../../styles/editor.css?inline';
import { requireCeiling } from './ceiling-fields.js';
import { GROUPS_PATH, GroupPage, toGroupState } from './group-page.js';
import { UsersPage } from './list-page.js';
import usersStyles from './styles.css?inline';
import { linkToUser, readUser, toUserState, USERS_PATH } from './user-fields.js';
import { LinkPage, UserPage } from './user-page.js';

const PAGE = { section: USERS_PATH, styles: editorStyles + usersStyles } as const;
const PER_PAGE = 50;
const BACK = { href: USERS_PATH, label: 'See the users' };

export function addUsersRoutes(router: Router, context: PageContext): void {
  const { catalog } = context;
  const { publicSite: site } = context.services;
  const tell = (c: Context<AppEnv>, path: string, text: string) =>
    redirectWithNotice(c, context, path, { role: 'status', text });

  async function requireUser(c: Context<AppEnv>): Promise<User> {
    const user = await findUserByID(context.services, c.req.param('id') ?? '');
    if (!user) throw new Problem(404, 'There is no such user', 'They were removed, or never added.', BACK);
    return user;
  }

  async function findWarnings(user: User): Promise<UserWarnings> {
    const warnings = context.features.map((feature) => feature.warnAboutUser?.(context.services, user));
    return Object.assign({}, ...(await Promise.all(warnings)));
  }

  /** Most users share their ceilings with others, so each is worked out once. */
  function createCeilingDescriber(): (ceilings: Ceilings) => string {
    const servers = catalog.describe();
    const known = new Map<string, string>();
    return (ceilings) => {
      if (ceilings.length === 0) return 'Can use everything.';
      const key = JSON.stringify(ceilings);
      const text =
        known.get(key) ?? describeReach(ceilings.reduce((left, rules) => findReach(rules, left), servers));
      known.set(key, text);
      return text;
    };
  }

  /** Gives the one ceiling that a member's groups add up to, if any of them has one. */
  async function findGroupBounds({ level, groups }: User): Promise<Ceilings> {
    const own = level === 'member' ? pickGroups(await listAllGroupCeilings(context.services), groups) : [];
    return own.length > 0 ? [own.flatMap(({ ceiling }) => ceiling)] : [];
  }

  async function showList(
    c: Context<AppEnv>,
    session: SessionUser,
    { notice, status, typed }: FormRefusal = {},
  ) {
    const groups = await countGroups(context.services);
    const userCount = groups[0]?.userCount ?? 0;
    const { offset, ...position } = locatePage(userCount, c.req.query('page'), PER_PAGE);
    const users = await listSomeUsers(context.services, offset, PER_PAGE);
    return renderDashboard(
      c,
      context,
      { ...PAGE, session, title: 'Users', notice, status },
      <UsersPage
        users={{ ...position, items: users }}
        userCount={userCount}
        groups={toPage(groups, c.req.query('groups'), PER_PAGE)}
        typed={typed}
        describeCeilings={createCeilingDescriber()}
      />,
    );
  }

  async function showUser(
    c: Context<AppEnv>,
    session: SessionUser,
    user: User,
    { notice, status, stale, typed }: FormRefusal = {},
  ) {
    const bounds = await findGroupBounds(user);
    return renderDashboard(
      c,
      context,
      { ...PAGE, session, title: user.id, script: toolPickerScript, notice, status },
      <>
        <StaleNotice stale={stale} />
        <UserPage
          user={user}
          reach={createCeilingDescriber()(user.ceilings)}
          cutRules={findCutRules(user.ceiling ?? [], bounds, catalog.describe())}
          isBoundByGroups={bounds.length > 0}
          servers={listOfferedServers(catalog, bounds)}
          view={c.req.query()}
          typed={typed}
          warnings={await findWarnings(user)}
          protection={findProtection(session.userID, user.id)}
          mayLink={mayCreateLoginLink(session.userID, user.id)}
        />
      </>,
    );
  }

  async function showGroup(
    c: Context<AppEnv>,
    session: SessionUser,
    group: string,
    { notice, status, stale, typed }: FormRefusal = {},
  ) {
    if (!isGroupName(group))
      throw new Problem(400, 'That is not a group’s name', 'A name has 1 to 256 printable characters.', BACK);
    const all = await listAllGroupCeilings(context.services);
    return renderDashboard(
      c,
      context,
      { ...PAGE, session, title: abridge(group, 64), script: toolPickerScript, notice, status },
      <>
        <StaleNotice stale={stale} />
        <GroupPage
          group={group}
          ceiling={all.find((other) => other.group === group)?.ceiling}
          servers={listOfferedServers(catalog, [])}
          view={{ ...c.req.query(), group }}
          typed={typed}
        />
      </>,
    );
  }

  router.get(
    {
      path: USERS_PATH,
      access: ADMINS_AND_VIEWERS,
      nav: { label: 'Users', group: 'Settings', position: 100 },
    },
    async (c, session) => showList(c, session),
  );

  router.post({ path: USERS_PATH, access: ADMINS }, async (c, { session, form }) => {
    try {
      const edit = readUser(form, catalog.describe());
      const asked = { ...edit, id: (form.get('name') ?? '').trim(), level: edit.level ?? 'member' };
      const user = await addUser(viaDashboard(context.services, session), asked);
      return tell(
        c,
        linkToUser(user.id),
        `${user.id} was added. To let them in, make a sign-in link below.${warnIfNoAccess(user)}`,
      );
    } catch (error) {
      return showList(c, session, toFormRefusal('Nobody was added', error, form));
    }
  });

  router.get({ path: `${USERS_PATH}/:id`, access: ADMINS }, async (c, session) => {
    const user = await requireUser(c);
    return showUser(c, session, user);
  });

  router.post({ path: `${USERS_PATH}/:id`, access: ADMINS }, async (c, { session, form }) => {
    const user = await requireUser(c);
    try {
      const edit = readUser(form, catalog.describe(), user);
      const saved = await editUser(viaDashboard(context.services, session), user.id, (current) => {
        requireFreshForm(form, toUserState(current), toUserState(current, edit));
        return edit;
      });
      const willLast = (await findWarnings(saved)).now === undefined;
      const outcome = willLast ? 'Saved.' : 'Saved, but single sign-on will undo it, as explained below.';
      return redirectWithNotice(c, context, linkToUser(user.id), {
        role: willLast ? 'status' : 'alert',
        text: `${`${outcome} ${explainDroppedRules(saved)}`.trim()}${warnIfNoAccess(saved)}${describeRevokedTunnels(saved)}`,
      });
    } catch (error) {
      return showUser(c, session, await requireUser(c), toFormRefusal('Nothing was saved', error, form));
    }
  });

  // The answer is a page and not a redirect, so that the link is in no cookie.
  router.post({ path: `${USERS_PATH}/:id/link`, access: ADMINS }, async (c, { session }) => {
    const user = await requireUser(c);
    if (!mayCreateLoginLink(session.userID, user.id)) {
      const advice = 'No other admin can sign in as owner. Run "gatehouse login" on the gateway’s machine.';
      throw new Problem(403, 'No link was made', advice, BACK);
    }
    const link = await issueLoginLink(viaDashboard(context.services, session), user.id, site.origin);
    setReceipt(c, linkToUser(user.id), 'The link is shown only once. If you did not copy it, make another.');
    const page = { ...PAGE, session, title: 'Sign-in link', script: snippetsScript };
    return renderDashboard(c, context, page, <LinkPage id={user.id} link={link} site={site} />);
  });

  router.post({ path: `${USERS_PATH}/:id/remove`, access: ADMINS }, async (c, { session }) => {
    const user = await requireUser(c);
    try {
      const effects = await removeUser(viaDashboard(context.services, session), user.id);
      const { ifRemoved = '' } = await findWarnings(user);
      return redirectWithNotice(c, context, USERS_PATH, {
        role: ifRemoved ? 'alert' : 'status',
        text: `${user.id} was removed.${describeRevokedTunnels(effects)} ${ifRemoved}`.trim(),
      });
    } catch (error) {
      return showList(c, session, toFormRefusal('Nobody was removed', error));
    }
  });

  router.get({ path: GROUPS_PATH, access: ADMINS }, async (c, session) =>
    showGroup(c, session, (c.req.query('group') ?? EVERYONE).trim()),
  );

  router.post({ path: GROUPS_PATH, access: ADMINS }, async (c, { session, form }) => {
    const group = (form.get('group') ?? '').trim();
    try {
      const saved = await setGroupCeiling(viaDashboard(context.services, session), group, (before) => {
        const ceiling = requireCeiling(form, catalog.describe(), before);
        const conflict = `${group} ${before ? 'already has a ceiling that the form did not show' : 'no longer has a ceiling'}`;
        requireFreshForm(form, toGroupState(before), toGroupState(ceiling ?? undefined), conflict);
        return ceiling;
      });
      return tell(c, USERS_PATH, describeSavedGroup(group, saved.ceiling !== null, saved.narrowed));
    } catch (error) {
      return showGroup(c, session, group, toFormRefusal('Nothing was saved', error, form));
    }
  });
}

function warnIfNoAccess({ level, ceilings }: User): string {
  const isStranded = level !== 'viewer' && ceilings.some((rules) => rules.length === 0);
  return isStranded
    ? ' They cannot use any tool until you give them, or one of their groups, a ceiling.'
    : '';
}

function describeRevokedTunnels({ revokedTunnels }: UserChangeEffects): string {
  const names = abridge(revokedTunnels.join(', '), 300);
  return (
    names &&
    ` Rotate the token of ${names} on the Tunnels page: the one that they were shown no longer works.`
  );
}

function describeSavedGroup(group: string, hasCeiling: boolean, narrowed: readonly EditedUser[]): string {
  const saved = hasCeiling ? `The ceiling of ${group} was saved.` : `${group} has no ceiling now.`;
  const count =
    narrowed.length > 1 ? [`${narrowed.length} users’ own ceilings were narrowed; Activity lists each.`] : [];
  return [saved, ...count, ...narrowed.slice(0, 1).map(explainDroppedRules)].join(' ');
}
