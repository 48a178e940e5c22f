// These are the pages that a browser passes through while it signs in to the dashboard.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { SIGN_IN_PATH } from '../../../auth/login/links.js';
import type { Site } from '../../../http/site.js';
import { NeedsScript } from '../../components/session-form.js';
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
      <p>
        Run <code>gatehouse login</code> on the gateway’s machine, or ask an admin for a sign-in link. Then
        open the link in this browser, or paste it here.
      </p>
      <form
        method="post"
        action={SIGN_IN_PATH}
        data-return-to={site.isLoopback && next !== '/dashboard' ? next : undefined}
      >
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

/** Chat apps fetch the links that pass through them, so only the button spends one. */
export function LinkPage({ site, secret }: { site: Site; secret: string }): JSX.Element {
  return (
    <Layout title="Sign in">
      <h1>Sign in to Gatehouse</h1>
      <p>This browser will be able to approve apps and calls for 7 days. The link works once.</p>
      <NeedsScript site={site} />
      <form method="post" action={SIGN_IN_PATH}>
        <input type="hidden" name="link" value={secret} />
        <div class="actions">
          <button type="submit" class="primary">
            Sign in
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
