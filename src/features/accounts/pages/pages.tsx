// These pages list a user's linked accounts, and invite them to link one.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { User } from '../../../access/users/user.js';
import { ACCOUNTS_PATH, LINK_PATH } from '../../../upstreams/http/oauth/account-links.js';
import { ConfirmButton } from '../../../web/components/confirm-button.js';
import { SessionForm } from '../../../web/components/session-form.js';
import type { FormState } from '../../../web/components/stale-form.js';
import { RelativeTime } from '../../../web/components/time.js';
import type { OwnAccount } from './own-accounts.js';

const BADGES = {
  linked: { look: 'badge good', text: 'Linked' },
  unlinked: { look: 'badge plain', text: 'Not linked' },
  ended: { look: 'badge', text: 'Link ended' },
} as const;

interface Props {
  readonly user: User;
  readonly accounts: readonly OwnAccount[];
  readonly now: number;
}

export function AccountsPage({ user, accounts, now }: Props): JSX.Element {
  return (
    <>
      <h1>Linked accounts</h1>
      <p class="lead">
        At these servers, your clients and agents act as the account that you link. No other user can use it.
      </p>
      {accounts.length === 0 && (
        <p class="empty">None of the servers that you may use needs an account of your own.</p>
      )}
      {accounts.map((account) => (
        <AccountCard user={user} account={account} now={now} />
      ))}
    </>
  );
}

function AccountCard({ user, account, now }: Omit<Props, 'accounts'> & { account: OwnAccount }): JSX.Element {
  const { server, host, state, linkedAt, mayLink } = account;
  return (
    <section class="card row">
      <div>
        <h2>
          <bdi>{server}</bdi> <span class={BADGES[state].look}>{BADGES[state].text}</span>
        </h2>
        <small>
          {host}
          {state === 'linked' && linkedAt !== undefined && (
            <>
              {' · linked '}
              <RelativeTime at={linkedAt} now={now} />
            </>
          )}
          {state === 'ended' && ' · the server no longer accepts this link'}
          {!mayLink && ' · you may no longer use this server'}
        </small>
      </div>
      {user.level !== 'viewer' && (
        <div class="actions">
          {mayLink && <LinkButton user={user} account={account} />}
          {state !== 'unlinked' && (
            <ConfirmButton
              action={`${ACCOUNTS_PATH}/${toSegment(server)}/unlink`}
              verb="Unlink"
              subject={server}
              state={toAccountState(account)}
            >
              Your clients and agents lose this server at once, until you link it again.
            </ConfirmButton>
          )}
        </div>
      )}
    </section>
  );
}

export function toAccountState({ linkedAt }: OwnAccount): FormState {
  return { Linked: String(linkedAt) };
}

/** A server's name may hold anything, even be `..`. */
export function toSegment(server: string): string {
  return Buffer.from(server).toString('base64url');
}

function LinkButton({ user, account: { server, state } }: { user: User; account: OwnAccount }): JSX.Element {
  const verb = state === 'unlinked' ? 'Link' : 'Relink';
  return (
    <SessionForm action={LINK_PATH}>
      <input type="hidden" name="server" value={server} />
      <input type="hidden" name="user" value={user.id} />
      <button
        type="submit"
        class={state === 'linked' ? undefined : 'primary'}
        aria-label={`${verb} ${server}`}
      >
        {verb}
      </button>
    </SessionForm>
  );
}

/** The link that a client shows leads to this page. */
export function InvitationPage({ user, account }: { user: User; account: OwnAccount }): JSX.Element {
  const { server, host, state } = account;
  return (
    <section class="card narrow">
      <h1>
        Link your <bdi>{server}</bdi> account
      </h1>
      <p>
        Next you sign in at the server. Your clients and agents then act there as that account, as far as you
        have granted it to them.
      </p>
      <dl>
        <dt>Server</dt>
        <dd>{host}</dd>
        <dt>Gatehouse user</dt>
        <dd>{user.id}</dd>
      </dl>
      {state === 'linked' && (
        <p class="notice">You have linked an account already. A new link replaces it.</p>
      )}
      <div class="actions">
        <LinkButton user={user} account={account} />
        <a class="button" href={ACCOUNTS_PATH}>
          Not now
        </a>
      </div>
    </section>
  );
}
