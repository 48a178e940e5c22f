// The consent page lets a user approve or deny an app, and choose what it may use.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { formatRule, listProfileRules, type Rule } from '../../../access/grants/rules.js';
import type { GrantHistory } from '../../../auth/oauth/grant-history.js';
import { OWNER_ID } from '../../../store/tables.js';
import { KeyField } from '../../components/session-form.js';
import { type FormState, type StaleForm, StaleNotice, VersionField } from '../../components/stale-form.js';
import type { Choices } from '../../components/tool-picker/choices.js';
import type { ListView } from '../../components/tool-picker/extras.js';
import { ChoiceFields } from '../../components/tool-picker/fields.js';
import { ChoiceTotal } from '../../components/tool-picker/total.js';
import { Layout } from '../../layout.js';
import { ClientFacts } from './client-facts.js';
import type { ConsentingUser } from './consenting-user.js';
import { InheritedTerms, ReplaceFields } from './earlier-grants.js';

interface Props {
  readonly consenting: ConsentingUser;
  readonly history: GrantHistory;
  readonly choices: Choices;
  readonly view: ListView;
  readonly action: string;
  readonly isLoopback: boolean;
  readonly stale: StaleForm | undefined;
}

/** Describes the permissions that the form is filled in with, or that it sends. */
export function toConsentState(rules: readonly Rule[], verifyOnDevice: boolean): FormState {
  return { 'May use': rules.map(formatRule).sort().join('\n'), 'Device key': verifyOnDevice ? 'yes' : 'no' };
}

export function toPrefilledState({ last }: GrantHistory): FormState {
  return toConsentState(JSON.parse(last?.rules ?? '[]'), last?.verifyOnDevice === 1);
}

function describeLastChoice(rules: readonly Rule[]): string {
  return rules.length > 1 && listProfileRules(rules).length > 0
    ? `An app like this last had ${rules.map(formatRule).join(', ')}. A profile restricts this one only if you choose it.`
    : 'Your last choice for an app like this is filled in.';
}

export function ConsentPage({
  consenting,
  history,
  choices,
  view,
  action,
  isLoopback,
  stale,
}: Props): JSX.Element {
  const { signIn, user, isSignedIn } = consenting;
  const { isKnown, isAnyonesID, last } = history;
  return (
    <Layout
      title="Approve this app?"
      step={`${isSignedIn ? 'Signed in' : 'Step 2 of 2'}${choices.isForPath ? '' : ' · for /mcp'}`}
    >
      <h1>Approve this app?</h1>
      <StaleNotice stale={stale} />
      <ClientFacts signIn={signIn} actsAs={describeUser(consenting)} />
      <p class="notice">
        {!isKnown && <b>{describeUnknownApp(consenting, history)} </b>}
        {isAnyonesID && <b>Any program on this device can pose as this app. </b>}
        Deny unless you started this yourself just now.
      </p>
      {isSignedIn && isLoopback && (
        <noscript>
          <p class="notice">
            {user.id === OWNER_ID ? (
              <>
                Without JavaScript,{' '}
                <a href={`/login?request=${signIn.id}&by=code`}>enter the approval code</a> first.
              </>
            ) : (
              'On this URL, an answer needs JavaScript.'
            )}
          </p>
        </noscript>
      )}
      <form method="post" action={action}>
        {/* Enter in a field presses a form's first button, and this one sends nothing. */}
        <button type="submit" formmethod="dialog" hidden />
        {isSignedIn && <KeyField />}
        <VersionField state={toPrefilledState(history)} />
        <ChoiceFields
          choices={choices}
          view={view}
          note={[
            !choices.isForPath &&
              choices.profiles.length > 0 &&
              'This is for /mcp, so no profile limits it unless you choose one.',
            last && describeLastChoice(JSON.parse(last.rules)),
            user.ceilings.length > 0 && 'Only what your ceiling covers is offered.',
          ]
            .filter(Boolean)
            .join(' ')}
          isAdmin={user.level === 'admin'}
        />
        <div class="decide">
          <ChoiceTotal choices={choices} search={last?.search === 1} />
          <InheritedTerms history={history} />
          <ReplaceFields
            grants={history.replaceable}
            servers={choices.servers.map(({ summary }) => summary)}
          />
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

/** A user whose ceilings cover no server gets this page. The request keeps waiting, so a reload can go on later. */
export function NothingToGivePage({ consenting, action }: Pick<Props, 'consenting' | 'action'>): JSX.Element {
  const { signIn, user, isSignedIn } = consenting;
  return (
    <Layout title="You have no access to give yet" step={isSignedIn ? 'Signed in' : 'Step 2 of 2'}>
      <h1>You have no access to give yet</h1>
      <ClientFacts signIn={signIn} actsAs={describeUser(consenting)} />
      <p class="notice">
        {signIn.request.path && (
          <>No profile or server that you may use has that name. Check the URL in the app, and the config. </>
        )}
        {user.ceilings.length > 0 && (
          <>
            An app gets at most what your ceiling covers, and yours covers no server here. An admin can give{' '}
            <b>{user.id}</b>, or a group of yours, a ceiling on the dashboard’s Users page.
          </>
        )}
      </p>
      <p>
        Then <a href={action}>look again</a>. After 10 minutes, connect again from the app.
      </p>
      <form method="post" action={action} class="actions">
        {isSignedIn && <KeyField />}
        <button type="submit" name="decision" value="deny">
          Deny and return to the app
        </button>
      </form>
    </Layout>
  );
}

function describeUnknownApp({ isInTeam }: ConsentingUser, { replaceable }: GrantHistory): string {
  // Some clients register anew for each sign-in, and the page then offers to replace their earlier grants.
  if (replaceable.length > 0)
    return 'You have approved an app of this name, but this may not be the same app.';
  return isInTeam ? 'You have never approved this app before.' : 'This app has never been seen before.';
}

function describeUser({ user, isInTeam }: ConsentingUser): string | undefined {
  if (!isInTeam) return undefined;
  return user.email ? `${user.id} (${user.email})` : user.id;
}
