import type { JSX } from 'hono/jsx/jsx-runtime';
import type { History } from '../auth/consent.js';
import type { SignIn } from '../auth/sign-ins.js';
import { CHOICE_SCRIPT } from './choice-assets.js';
import type { ListView } from './choice-extras.js';
import { ChoiceFields } from './choice-fields.js';
import { ChoiceTotal } from './choice-total.js';
import type { Choices } from './choices.js';
import { ClientFacts } from './client-facts.js';
import { Layout } from './layout.js';

export const CONSENT_ASSETS = { script: CHOICE_SCRIPT };

interface Props {
  readonly signIn: SignIn;
  readonly history: History;
  readonly choices: Choices;
  readonly view: ListView;
  readonly action: string;
  /** Whether a signed-in owner answers, and not whoever entered the code. */
  readonly isOwner: boolean;
  readonly isLoopback: boolean;
}

export function ConsentPage({
  signIn,
  history,
  choices,
  view,
  action,
  isOwner,
  isLoopback,
}: Props): JSX.Element {
  const { isKnown, isAnyonesID, last } = history;
  const [replaceable] = history.replaceable;
  return (
    <Layout title="Approve this app?" step={isOwner ? 'Signed in' : 'Step 2 of 2'} assets={CONSENT_ASSETS}>
      <h1>Approve this app?</h1>
      <ClientFacts signIn={signIn} />
      <p class="notice">
        {!isKnown && <b>This app has never been seen before. </b>}
        {isAnyonesID && <b>Any program on this device can pose as this app. </b>}
        Deny unless you started this yourself just now.
      </p>
      {isOwner && isLoopback && (
        <noscript>
          <p class="notice">
            Without JavaScript, <a href={`/login?request=${signIn.id}&by=code`}>enter the approval code</a>{' '}
            first.
          </p>
        </noscript>
      )}
      <form method="post" action={action}>
        {isOwner && <input type="hidden" name="ownerKey" value="" />}
        <ChoiceFields choices={choices} view={view} isPrefilled={last !== undefined} />
        <div class="decide">
          <ChoiceTotal choices={choices} search={last?.search === 1} />
          {replaceable && (
            <label class="tick">
              <input type="checkbox" name="replace" value={replaceable.id} />
              <span>
                Replace its earlier grant
                <small>
                  Signs out the connection approved on{' '}
                  {new Date(replaceable.createdAt).toISOString().slice(0, 16).replace('T', ' at ')} UTC.
                </small>
              </span>
            </label>
          )}
          <div class="actions">
            <button type="submit" name="decision" value="deny">
              Deny
            </button>
            <button type="submit" name="decision" value="approve" class="primary">
              Approve
            </button>
          </div>
        </div>
      </form>
    </Layout>
  );
}
