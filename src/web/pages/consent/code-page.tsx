// The code page asks for the approval code before a browser that is not signed in may give consent.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { SIGN_IN_PATH } from '../../../auth/login/links.js';
import type { SignIn } from '../../../auth/oauth/sign-ins.js';
import { Layout } from '../../layout.js';
import { PasskeyButton, type SignInMethods } from '../sign-in/methods.js';
import { ClientFacts } from './client-facts.js';

interface Props {
  readonly signIn: SignIn;
  /** The public origin, where the session's cookie and passkeys are, even if this page is at its other spelling. */
  readonly origin: string;
  readonly methods: SignInMethods;
  /** This is set only after a wrong code. */
  readonly triesLeft: number | undefined;
}

export function CodePage({ signIn, origin, methods, triesLeft }: Props): JSX.Element {
  const hasProvider = methods.providerButtons.length > 0;
  const next = `/consent?request=${signIn.id}`;
  const wasWrong = triesLeft !== undefined;
  const title = hasProvider ? 'Sign in to approve this app' : 'Enter the approval code';
  return (
    <Layout title={title} step="Step 1 of 2">
      <h1>{title}</h1>
      <p>
        An app wants to use this gateway.{' '}
        {hasProvider
          ? 'The approval code is for its owner alone.'
          : 'The code shows that the gateway is yours.'}
      </p>
      <ClientFacts signIn={signIn} />
      {methods.providerButtons}
      {methods.hasPasskeys && <PasskeyButton next={next} />}
      {methods.passkeyLink}
      <form method="post" action={`/login?request=${signIn.id}`}>
        <input type="hidden" name="triesLeft" value={triesLeft ?? signIn.triesLeft} />
        <label for="code">Approval code</label>
        <input
          id="code"
          name="code"
          type="text"
          placeholder="XXXX-XXXX"
          autocomplete="one-time-code"
          autocapitalize="characters"
          spellcheck={false}
          aria-invalid={wasWrong ? 'true' : undefined}
          aria-describedby={wasWrong ? 'wrong' : undefined}
          required
          autofocus={wasWrong || !hasProvider}
        />
        {wasWrong && (
          <p id="wrong" class="error" role="alert">
            That is not the code for this request. {triesLeft === 1 ? 'One try is' : `${triesLeft} tries are`}{' '}
            left.
          </p>
        )}
        <div class="actions">
          <button type="submit" class={hasProvider || methods.hasPasskeys ? undefined : 'primary'}>
            Continue
          </button>
        </div>
      </form>
      <h2>Where to find {hasProvider ? 'the code' : 'it'}</h2>
      <ul>
        <li>In Gatehouse’s terminal</li>
        <li>
          With <code>gatehouse status</code>
        </li>
        <li>
          In Docker: <code>docker logs gatehouse</code>
        </li>
      </ul>
      <p class="muted">It has 8 characters and lasts 10 minutes. Never give it to anyone else.</p>
      <p class="muted">
        You need no code once you{' '}
        <a href={`${origin}${SIGN_IN_PATH}?${new URLSearchParams({ next })}`}>sign in to the dashboard</a>.
        {!hasProvider && ' Do that if the gateway is someone else’s, since the code is for its owner alone.'}
      </p>
    </Layout>
  );
}
