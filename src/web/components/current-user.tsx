// These hooks and components adapt a page to the signed-in user. They decide what is offered, never what is allowed.
import { type Child, createContext, Fragment, useContext } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Level } from '../../access/users/user.js';
import type { SessionUser } from '../../auth/login/sessions.js';

/** `render` provides the user that the page is rendered for. */
export const SessionContext = createContext<SessionUser | undefined>(undefined);

export function useLevel(): Level | undefined {
  return useContext(SessionContext)?.user.level;
}

/** Whether the page mixes several users' things, and so has to say whose each is. */
export function useShowsUsers(): boolean {
  const session = useContext(SessionContext);
  return session?.isInTeam === true && session.user.level !== 'member';
}

export function ForAdmins({ children }: { children: Child }): JSX.Element | null {
  return useLevel() === 'admin' ? Fragment({ children }) : null;
}

export function NotForViewers({ children }: { children: Child }): JSX.Element | null {
  return useLevel() === 'viewer' ? null : Fragment({ children });
}

export function UserBadge({ userID }: { userID: string }): JSX.Element | null {
  if (!useShowsUsers()) return null;
  return (
    <span class="badge plain whose">
      <span class="unseen"> belongs to </span>
      {userID}
    </span>
  );
}
