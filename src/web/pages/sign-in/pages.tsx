// These are the pages that a browser passes through while it signs in to the dashboard.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { SIGN_IN_PATH } from '../../../auth/login/links.js';
import type { Site } from '../../../http/site.js';
import { KeyField, NeedsScript } from '../../components/session-form.js';
import { Layout } from '../../layout.js';
import { PasskeyButton, type SignInMethods } from './methods.js';

interface Props {
  readonly site: Site;
  readonly next: string;
  readonly methods: SignInMethods;
  readonly error?: string | undefined;
}

/** Anyone can open this, so it shows nothing but the public URL and the provider's name. */
export function SignInPage({ site, next, methods, error }: Props): JSX.Element {
  const hasProvider = methods.providerButtons.length > 0;
  return (
    <Layout title="Sign in">
      <h1>Sign in to Gatehouse</h1>
      {error && (
        <p class="notice" role="alert">
          {error}
        </p>
      )}
      <NeedsScript site={site} />
      {methods.providerButtons}
      {methods.hasPasskeys && <PasskeyButton next={next} />}
      {methods.passkeyLink}
      <p>
        Run <code>gatehouse login</code> on the gateway’s machine, or ask an admin for a sign-in link. Then
        open the link in this browser, or paste it here.
      </p>
      <form
        method="post"
        action={SIGN_IN_PATH}
        data-return-to={site.isLoopback && next !== '/dashboard' ? next : undefined}
      >
        <KeyField />
        <input type="hidden" name="next" value={next} />
        <label class="field">
          Sign-in link
          <input type="text" name="link" autocomplete="off" spellcheck={false} required />
        </label>
        <div class="actions">
          <button type="submit" class={hasProvider || methods.hasPasskeys ? undefined : 'primary'}>
            Sign in with the link
          </button>
        </div>
      </form>
      {next === '/dashboard' && (
        <>
          <h2>Connecting an app?</h2>
          <p>Add this URL to it as an MCP server. The app then brings you back here to approve it.</p>
          <pre>
            <code>{site.audience}</code>
          </pre>
        </>
      )}
    </Layout>
  );
}

interface LinkProps {
  readonly site: Site;
  readonly secret: string;
  /** The link signs this user in. */
  readonly userID: string;
  /** The browser is signed in as this user now. */
  readonly current: string | undefined;
}

/** Chat apps fetch the links that pass through them, so only the button spends one. */
export function LinkPage({ site, secret, userID, current }: LinkProps): JSX.Element {
  const isSwitch = current !== undefined && current !== userID;
  return (
    <Layout title="Sign in">
      <h1>Sign in to Gatehouse</h1>
      <p>
        This link signs this browser in as <b>{userID}</b> for 7 days. It works once.
      </p>
      {isSwitch && (
        <p class="notice" role="alert">
          You are signed in as <b>{current}</b> now, and the link would replace that. If you made it for{' '}
          {userID}, send it to them unused.
        </p>
      )}
      <NeedsScript site={site} />
      <form method="post" action={SIGN_IN_PATH}>
        <KeyField />
        <input type="hidden" name="link" value={secret} />
        <input type="hidden" name="next" value="" data-recall-return-path />
        {isSwitch && <input type="hidden" name="replaces" value={current} />}
        <div class="actions">
          {isSwitch && (
            <a class="button primary" href="/dashboard">
              Stay signed in as {current}
            </a>
          )}
          <button type="submit" class={isSwitch ? undefined : 'primary'}>
            {isSwitch ? `Switch to ${userID}` : 'Sign in'}
          </button>
        </div>
      </form>
    </Layout>
  );
}

/** This is the only answer that holds a session's key. The pages' script stores it and follows the link. */
export function SignedInPage({ ownerKey, next }: { ownerKey: string; next: string }): JSX.Element {
  return (
    <Layout title="Signed in">
      <h1>You are signed in</h1>
      <div class="actions">
        <a class="button" href={next} data-owner-key={ownerKey}>
          Continue
        </a>
      </div>
    </Layout>
  );
}
