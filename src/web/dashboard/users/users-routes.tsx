import type { Context, Hono } from 'hono';
import { recordEvent } from '../../../audit/entries.js';
import { createLoginLink } from '../../../auth/login-links.js';
import type { Owner } from '../../../auth/owner-sessions.js';
import { OperatorError } from '../../../platform/operator-error.js';
import { OWNER_ID } from '../../../store/tables.js';
import { listTunnelsKnownTo } from '../../../users/end-belongings.js';
import type { Actor, User } from '../../../users/user.js';
import {
  addUser,
  editUser,
  findUser,
  listGroupCeilings,
  listUsers,
  removeUser,
  setGroupCeiling,
} from '../../../users/user-store.js';
import { abridge } from '../../abridge.js';
import { readOwnerForm, requireOwner } from '../../owner/require-owner.js';
import type { AppEnv, PageContext } from '../../page-context.js';
import { Problem } from '../../problem.js';
import { COPY_SCRIPT } from '../connect-guides.js';
import { renderDashboard } from '../dashboard-layout.js';
import { type Notice, redirectWithNotice, toAlert } from '../notice.js';
import { readCeiling } from './ceiling-fields.js';
import { linkToUser, readUser, USERS_PATH, writeUser } from './user-fields.js';
import { LinkPage, UserPage } from './user-page.js';
import { GROUPS_PATH, UsersPage } from './users-page.js';
import { USERS_STYLES } from './users-styles.js';

const PAGE = { section: 'users', styles: USERS_STYLES } as const;
const BACK = { href: USERS_PATH, label: 'See the users' };

export function addUsersRoutes(app: Hono<AppEnv>, context: PageContext): void {
  const { catalog } = context;
  const { store, site, clock } = context.auth;
  const tell = (c: Context<AppEnv>, path: string, text: string) =>
    redirectWithNotice(c, context, path, { role: 'status', text });

  async function requireUser(c: Context<AppEnv>): Promise<User> {
    const user = await findUser(store.db, c.req.param('id') ?? '');
    if (!user) throw new Problem(404, 'There is no such user', 'They were removed, or never added.', BACK);
    return user;
  }

  async function warnOfTunnels({ id }: User): Promise<string> {
    const names = abridge((await listTunnelsKnownTo(store.db, id)).join(', '), 300);
    return (
      names && ` Rotate the token of ${names} on the Tunnels page: they were shown it, and it still works.`
    );
  }

  async function showList(
    c: Context<AppEnv>,
    owner: Owner,
    notice?: Notice,
    typed?: Partial<Record<'typedUser' | 'typedGroup', URLSearchParams>>,
  ) {
    const lists = { users: await listUsers(store.db), groups: await listGroupCeilings(store.db) };
    const page = { ...PAGE, owner, title: 'Users', notice, status: notice && (400 as const) };
    return renderDashboard(c, context, page, <UsersPage {...lists} {...typed} page={c.req.query('page')} />);
  }

  function showUser(c: Context<AppEnv>, owner: Owner, user: User, values: URLSearchParams, notice?: Notice) {
    return renderDashboard(
      c,
      context,
      { ...PAGE, owner, title: user.id, notice, status: notice && 400 },
      <UserPage
        user={user}
        values={values}
        protection={findProtection(owner, user)}
        mayLink={mayLink(owner, user)}
      />,
    );
  }

  app.get(USERS_PATH, async (c) => showList(c, await requireOwner(c, context)));

  app.post(USERS_PATH, async (c) => {
    const { owner, form } = await readOwnerForm(c, context);
    try {
      const edit = readUser(form, catalog.describe());
      const asked = { ...edit, id: (form.get('name') ?? '').trim(), level: edit.level ?? 'member' };
      const user = await store.transact((change) => addUser(change, asked, toActor(owner), clock.now()));
      return tell(
        c,
        linkToUser(user.id),
        `${user.id} was added. Make them a sign-in link below.${warnIfStranded(user)}`,
      );
    } catch (error) {
      return showList(c, owner, toAlert('Nobody was added', error), { typedUser: form });
    }
  });

  app.get(`${USERS_PATH}/:id`, async (c) => {
    const owner = await requireOwner(c, context);
    const user = await requireUser(c);
    return showUser(c, owner, user, writeUser(user));
  });

  app.post(`${USERS_PATH}/:id`, async (c) => {
    const { owner, form } = await readOwnerForm(c, context);
    const user = await requireUser(c);
    try {
      const edit = readUser(form, catalog.describe(), user);
      const protection = findProtection(owner, user);
      if (protection && (edit.level ?? user.level) !== user.level) throw new OperatorError(protection);
      const saved = await store.transact((change) =>
        editUser(change, user.id, edit, toActor(owner), clock.now()),
      );
      return tell(
        c,
        linkToUser(user.id),
        `Saved.${warnIfStranded(saved)}${saved.level === 'admin' ? '' : await warnOfTunnels(user)}`,
      );
    } catch (error) {
      return showUser(c, owner, user, form, toAlert('Nothing was saved', error));
    }
  });

  // Answered with the page and not a redirect, so that the link is in no cookie.
  app.post(`${USERS_PATH}/:id/link`, async (c) => {
    const { owner } = await readOwnerForm(c, context);
    const user = await requireUser(c);
    if (!mayLink(owner, user)) {
      const advice = 'No other admin can sign in as owner. Run "gatehouse login" on the gateway’s machine.';
      throw new Problem(403, 'No link was made', advice, BACK);
    }
    const link = await store.transact(async ({ db }) => {
      const entry = {
        kind: 'sign-in',
        outcome: 'link made',
        name: user.id,
        detail: 'via dashboard',
      } as const;
      await recordEvent(db, clock.now(), { ...entry, userId: owner.userID });
      return createLoginLink(db, { origin: site.origin, userID: user.id }, clock.now());
    });
    const page = { ...PAGE, owner, title: 'Sign-in link', script: COPY_SCRIPT };
    return renderDashboard(c, context, page, <LinkPage id={user.id} link={link} />);
  });

  app.post(`${USERS_PATH}/:id/remove`, async (c) => {
    const { owner } = await readOwnerForm(c, context);
    const user = await requireUser(c);
    try {
      const protection = findProtection(owner, user);
      if (protection) throw new OperatorError(protection);
      await store.transact((change) => removeUser(change, user.id, toActor(owner), clock.now()));
      return tell(c, USERS_PATH, `${user.id} was removed.${await warnOfTunnels(user)}`);
    } catch (error) {
      return showList(c, owner, toAlert('Nobody was removed', error));
    }
  });

  app.post(GROUPS_PATH, async (c) => {
    const { owner, form } = await readOwnerForm(c, context);
    const group = (form.get('group') ?? '').trim();
    try {
      const text = form.get('ceiling');
      if (text === null) throw new OperatorError('the form has no "ceiling" field');
      const before = (await listGroupCeilings(store.db)).find((known) => known.group === group)?.ceiling;
      const ceiling = readCeiling(text, catalog.describe(), before);
      await store.transact((change) => setGroupCeiling(change, group, ceiling, toActor(owner), clock.now()));
      return tell(
        c,
        USERS_PATH,
        ceiling ? `The ceiling of ${group} was saved.` : `${group} has no ceiling now.`,
      );
    } catch (error) {
      return showList(c, owner, toAlert('Nothing was saved', error), { typedGroup: form });
    }
  });
}

/** So that no slip locks an admin out. */
function findProtection({ userID }: Owner, { id }: User): string | undefined {
  if (id === OWNER_ID) return 'The first user is always an admin, and cannot be removed.';
  return id === userID ? 'Only another admin can change your level or remove you.' : undefined;
}

/** Upstreams give `owner` a reach that no level has, so no other admin may become them. */
function mayLink({ userID }: Owner, { id }: User): boolean {
  return id !== OWNER_ID || userID === OWNER_ID;
}

function warnIfStranded({ level, ceilings }: User): string {
  const isStranded = level !== 'viewer' && ceilings.some((rules) => rules.length === 0);
  return isStranded
    ? ' They reach nothing until they, or a group of theirs, have a ceiling that covers something.'
    : '';
}

function toActor({ userID }: Owner): Actor {
  return { userID, via: 'dashboard' };
}
