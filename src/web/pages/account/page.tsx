// The Account page shows a user's passkeys and device keys, and lets them sign out.

import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { User } from '../../../access/users/user.js';
import { canHavePasskeys, type Passkey } from '../../../auth/login/passkeys.js';
import type { Device } from '../../../gateway/approvals/devices.js';
import type { Site } from '../../../http/site.js';
import { ConfirmButton } from '../../components/confirm-button.js';
import { NotForViewers } from '../../components/current-user.js';
import { SessionForm } from '../../components/session-form.js';
import { RelativeTime } from '../../components/time.js';
import { PasskeyLink } from '../sign-in/methods.js';

interface Props {
  readonly site: Site;
  /** The page was opened at this spelling of the site's origin. */
  readonly origin: string;
  readonly user: User;
  readonly featureCards: Child[];
  readonly passkeys: readonly Passkey[];
  readonly devices: readonly Device[];
  /** If the device form was refused, this is what was posted. */
  readonly refused: URLSearchParams | undefined;
  readonly now: number;
}

export function AccountPage(props: Props): JSX.Element {
  const { user, featureCards } = props;
  return (
    <>
      <h1>Account</h1>
      <p class="lead">
        You are <b>{user.id}</b>, {user.level === 'admin' ? 'an' : 'a'} {user.level}. Gatehouse has no
        passwords, so you sign in with a link or in one of the ways below.
      </p>
      {featureCards}
      {(user.level !== 'viewer' || props.passkeys.length > 0) && <Passkeys {...props} />}
      {user.level !== 'viewer' && <Devices {...props} />}
      <section class="card">
        <h2>Sign out</h2>
        <p class="muted">
          A browser stays signed in for 7 days. Your clients stay connected when you sign out.
        </p>
        <SessionForm action="/dashboard/sign-out" class="actions">
          <button type="submit">Sign out</button>
          <button type="submit" name="which" value="all">
            Sign out everywhere
          </button>
        </SessionForm>
      </section>
    </>
  );
}

function Passkeys({ site, origin, passkeys, now }: Props): JSX.Element {
  return (
    <section class="card">
      <h2>Passkeys</h2>
      <p class="muted">Sign in and approve apps with your fingerprint, face or PIN, without the terminal.</p>
      {passkeys.length === 0 && <p class="empty">No passkeys yet.</p>}
      {passkeys.map(({ id, name, createdAt }) => (
        <div class="row item">
          <Added name={name ?? 'Passkey'} at={Date.parse(createdAt)} now={now} />
          <ConfirmButton
            action={`/dashboard/account/passkeys/${id}/remove`}
            verb="Remove"
            subject={name ?? 'Passkey'}
          >
            It will no longer sign you in. Browsers stay signed in until you choose “Sign out everywhere”.
          </ConfirmButton>
        </div>
      ))}
      <NotForViewers>
        <AddPasskey site={site} origin={origin} />
      </NotForViewers>
    </section>
  );
}

function AddPasskey({ site, origin }: Pick<Props, 'site' | 'origin'>): JSX.Element {
  if (canHavePasskeys(site) && origin !== site.origin)
    return <PasskeyLink origins={[site.origin]} path="/dashboard/account" />;
  const { hostname } = new URL(site.origin);
  return canHavePasskeys(site) ? (
    <>
      <noscript>
        <p class="notice">Adding a passkey needs JavaScript.</p>
      </noscript>
      <div class="passkey" hidden>
        <SessionForm action="/dashboard/account/passkeys" id="add-passkey" class="inline">
          <label class="field">
            Passkey name
            <input type="text" name="name" maxlength={64} placeholder="Such as “Phone”" autocomplete="off" />
          </label>
          <button type="submit" class="primary">
            Add a passkey
          </button>
        </SessionForm>
        <p id="passkey-problem" class="error" role="alert" />
        <small>It will work at {hostname} only.</small>
      </div>
    </>
  ) : (
    <p class="notice">
      This gateway cannot have passkeys, because its URL names an IP address ({hostname}) and a passkey needs
      a host name. Set <code>publicUrl</code> to one; <code>localhost</code> will do. Until then, sign in with{' '}
      <code>gatehouse login</code>.
    </p>
  );
}

function Devices({ devices, refused, now }: Props): JSX.Element {
  const fields = [
    ['name', 'Device name'],
    ['credentialId', 'Credential ID'],
    ['publicKey', 'Public key'],
  ] as const;
  return (
    <section class="card">
      <h2>Device keys</h2>
      <p class="muted">
        Some clients, such as Codex, can ask for your approval in their own window and sign your answer with a
        key. Add the key here, and then turn on “Device key” on that client’s page.
      </p>
      {devices.length === 0 && <p class="empty">No device keys yet.</p>}
      {devices.map(({ id, name, createdAt }) => (
        <div class="row item">
          <Added name={name} at={createdAt} now={now} />
          <ConfirmButton action={`/dashboard/account/devices/${id}/remove`} verb="Remove" subject={name}>
            You will no longer be able to approve calls with it.
          </ConfirmButton>
        </div>
      ))}
      <details open={refused !== undefined}>
        <summary>Add a device key</summary>
        <SessionForm action="/dashboard/account/devices">
          {fields.map(([name, label]) => (
            <label class="field narrow">
              {label}
              <input
                type="text"
                name={name}
                value={refused?.get(name) ?? ''}
                autocomplete="off"
                spellcheck={false}
                required
              />
            </label>
          ))}
          <small>
            The client shows the ID and the key when you set up device verification. The key is P-256, as SPKI
            DER in base64url.
          </small>
          <div class="actions">
            <button type="submit">Add the key</button>
          </div>
        </SessionForm>
      </details>
    </section>
  );
}

function Added({ name, at, now }: { name: string; at: number; now: number }): JSX.Element {
  return (
    <div>
      <b>
        <bdi>{name}</bdi>
      </b>
      <small>
        Added <RelativeTime at={at} now={now} />
      </small>
    </div>
  );
}
