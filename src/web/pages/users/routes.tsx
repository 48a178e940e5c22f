// These routes add, edit and remove users, and set groups' ceilings.
import type { Context } from 'hono';
import type { Actor, User } from '../../../access/users/user.js';
import { listTunnelsKnownTo } from '../../../access/users/user-data.js';
import {
  explainDroppedRules,
  findUser,
  insertUser,
  listGroupCeilings,
  listUsers,
  markUserRemoved,
  saveGroupCeiling,
  updateUser,
} from '../../../access/users/user-store.js';
import { recordEvent } from '../../../audit/entries.js';
import { createLoginLink } from '../../../auth/login/links.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import { OperatorError } from '../../../platform/operator-error.js';
import { OWNER_ID } from '../../../store/tables.js';
import snippetsScript from '../../browser/snippets.ts?inline';
import { abridge } from '../../components/abridge.js';
import { requireFreshForm, StaleNotice } from '../../components/stale-form.js';
import type { AppEnv, PageContext } from '../../context.js';
import { renderDashboard } from '../../dashboard-layout.js';
import { type FormRefusal, redirectWithNotice, toFormRefusal } from '../../notice.js';
import { Problem } from '../../problem.js';
import { ADMINS, ADMINS_AND_VIEWERS, type Router } from '../../router.js';
import editorStyles from '../../styles/editor.css?inline';
import { readCeiling, writeCeiling } from './ceiling-fields.js';
import { GROUPS_PATH, toGroupState, UsersPage } from './list-page.js';
import usersStyles from './styles.css?inline';
import { linkToUser, readUser, toUserState, USERS_PATH } from './user-fields.js';
import { LinkPage, UserPage } from './user-page.js';

const PAGE = { section: USERS_PATH, styles: editorStyles + usersStyles } as const;
const BACK = { href: USERS_PATH, label: 'See the users' };

export function addUsersRoutes(router: Router, context: PageContext): void {
  const { catalog } = context;
  const { store, site, clock } = context.services;
  const tell = (c: Context<AppEnv>, path: string, text: string) =>
    redirectWithNotice(c, context, path, { role: 'status', text });

  async function requireUser(c: Context<AppEnv>, db = store.db): Promise<User> {
    const user = await findUser(db, c.req.param('id') ?? '');
    if (!user) throw new Problem(404, 'There is no such user', 'They were removed, or never added.', BACK);
    return user;
  }

  /** Says which tunnel tokens end if this user stops being an admin. */
  async function describeEndingTokens({ id }: User): Promise<string> {
    const names = abridge((await listTunnelsKnownTo(store.db, id)).join(', '), 300);
    return (
      names && ` Rotate the token of ${names} on the Tunnels page: the one that they were shown has ended.`
    );
  }

  async function showList(
    c: Context<AppEnv>,
    session: SessionUser,
    { notice, status, stale, typed }: FormRefusal = {},
    form: 'typedUser' | 'typedGroup' = 'typedUser',
  ) {
    const lists = { users: await listUsers(store.db), groups: await listGroupCeilings(store.db) };
    const page = { ...PAGE, session, title: 'Users', notice, status };
    return renderDashboard(
      c,
      context,
      page,
      <>
        <StaleNotice stale={stale} />
        <UsersPage {...lists} {...{ [form]: typed }} page={c.req.query('page')} />
      </>,
    );
  }

  function showUser(
    c: Context<AppEnv>,
    session: SessionUser,
    user: User,
    { notice, status, stale, typed }: FormRefusal = {},
  ) {
    return renderDashboard(
      c,
      context,
      { ...PAGE, session, title: user.id, notice, status },
      <>
        <StaleNotice stale={stale} />
        <UserPage
          user={user}
          typed={typed}
          protection={findReasonToKeep(session, user)}
          mayLink={mayLink(session, user)}
        />
      </>,
    );
  }

  router.get(
    { path: USERS_PATH, access: ADMINS_AND_VIEWERS, nav: { label: 'Users', position: 80 } },
    async (c, session) => showList(c, session),
  );

  router.post({ path: USERS_PATH, access: ADMINS }, async (c, { session, form }) => {
    try {
      const edit = readUser(form, catalog.describe());
      const asked = { ...edit, id: (form.get('name') ?? '').trim(), level: edit.level ?? 'member' };
      const user = await store.transact((change) => insertUser(change, asked, toActor(session), clock.now()));
      return tell(
        c,
        linkToUser(user.id),
        `${user.id} was added. Make them a sign-in link below.${warnIfNoAccess(user)}`,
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
      const protection = findReasonToKeep(session, user);
      if (protection && (edit.level ?? user.level) !== user.level) throw new OperatorError(protection);
      const endedTokens = await describeEndingTokens(user);
      const saved = await store.transact(async (change) => {
        const current = await requireUser(c, change.db);
        requireFreshForm(form, toUserState(current), toUserState(current, edit));
        return updateUser(change, user.id, edit, toActor(session), clock.now());
      });
      return tell(
        c,
        linkToUser(user.id),
        `${`Saved. ${explainDroppedRules(saved)}`.trim()}${warnIfNoAccess(saved)}${saved.level === 'admin' ? '' : endedTokens}`,
      );
    } catch (error) {
      return showUser(c, session, await requireUser(c), toFormRefusal('Nothing was saved', error, form));
    }
  });

  // The answer is a page and not a redirect, so that the link is in no cookie.
  router.post({ path: `${USERS_PATH}/:id/link`, access: ADMINS }, async (c, { session }) => {
    const user = await requireUser(c);
    if (!mayLink(session, user)) {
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
      await recordEvent(db, clock.now(), { ...entry, userId: session.userID });
      return createLoginLink(db, { origin: site.origin, userID: user.id }, clock.now());
    });
    const page = { ...PAGE, session, title: 'Sign-in link', script: snippetsScript };
    return renderDashboard(c, context, page, <LinkPage id={user.id} link={link} site={site} />);
  });

  router.post({ path: `${USERS_PATH}/:id/remove`, access: ADMINS }, async (c, { session }) => {
    const user = await requireUser(c);
    try {
      const protection = findReasonToKeep(session, user);
      if (protection) throw new OperatorError(protection);
      const endedTokens = await describeEndingTokens(user);
      await store.transact((change) => markUserRemoved(change, user.id, toActor(session), clock.now()));
      return tell(c, USERS_PATH, `${user.id} was removed.${endedTokens}`);
    } catch (error) {
      return showList(c, session, toFormRefusal('Nobody was removed', error));
    }
  });

  router.post({ path: GROUPS_PATH, access: ADMINS }, async (c, { session, form }) => {
    const group = (form.get('group') ?? '').trim();
    try {
      const text = form.get('ceiling');
      if (text === null) throw new OperatorError('the form has no "ceiling" field');
      const outcome = await store.transact(async (change) => {
        const before = (await listGroupCeilings(change.db)).find((known) => known.group === group)?.ceiling;
        const ceiling = readCeiling(text, catalog.describe(), before);
        const conflict = `${group} ${before ? 'already has a ceiling that the form did not show' : 'no longer has a ceiling'}`;
        requireFreshForm(
          form,
          toGroupState(writeCeiling(before)),
          toGroupState(writeCeiling(ceiling ?? undefined)),
          conflict,
        );
        const narrowed = await saveGroupCeiling(change, group, ceiling, toActor(session), clock.now());
        const saved = ceiling ? `The ceiling of ${group} was saved.` : `${group} has no ceiling now.`;
        const count =
          narrowed.length > 1
            ? [`${narrowed.length} users’ own ceilings were narrowed; Activity lists each.`]
            : [];
        return [saved, ...count, ...narrowed.slice(0, 1).map(explainDroppedRules)].join(' ');
      });
      return tell(c, USERS_PATH, outcome);
    } catch (error) {
      return showList(c, session, toFormRefusal('Nothing was saved', error, form), 'typedGroup');
    }
  });
}

/** Says why this admin can neither demote nor remove the user, so that no slip locks an admin out. */
function findReasonToKeep({ userID }: SessionUser, { id }: User): string | undefined {
  if (id === OWNER_ID) return 'The first user is always an admin, and cannot be removed.';
  return id === userID ? 'Only another admin can change your level or remove you.' : undefined;
}

/** Upstreams give `owner` a reach that no level has, so no other admin may become them. */
function mayLink({ userID }: SessionUser, { id }: User): boolean {
  return id !== OWNER_ID || userID === OWNER_ID;
}

function warnIfNoAccess({ level, ceilings }: User): string {
  const isStranded = level !== 'viewer' && ceilings.some((rules) => rules.length === 0);
  return isStranded
    ? ' They reach nothing until they, or a group of theirs, have a ceiling that covers something.'
    : '';
}

function toActor({ userID }: SessionUser): Actor {
  return { userID, via: 'dashboard' };
}
