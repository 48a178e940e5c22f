// The approval page shows one held call with all of its arguments, and the buttons that decide it.

import type { JSX } from 'hono/jsx/jsx-runtime';
import { match } from 'ts-pattern';
import { findWebHost, type GrantRow } from '../../../access/grants/grant.js';
import type { ListedAllowance } from '../../../admin/allowances.js';
import { REDACTED } from '../../../audit/masking.js';
import type { HeldCallWithArguments } from '../../../gateway/approvals/decisions.js';
import type { Site } from '../../../http/site.js';
import { revealInvisible, showInPieces, showJSON } from '../../../mcp/show-json.js';
import { abridge } from '../../components/abridge.js';
import { AllowanceList } from '../../components/allowance-list.js';
import { useShowsUsers } from '../../components/current-user.js';
import { NeedsScript, SessionForm } from '../../components/session-form.js';
import { Layout } from '../../layout.js';
import { AllowanceForm } from './allowance-form.js';
import { ArgumentFields } from './argument-fields.js';

interface Props {
  readonly call: HeldCallWithArguments;
  readonly grant: GrantRow | undefined;
  readonly site: Site;
  readonly now: number;
  /** These are the grant's allowances for this tool. */
  readonly allowances: readonly ListedAllowance[];
  readonly error: string | undefined;
  readonly typed: URLSearchParams | undefined;
}

const GO_BACK = 'Go back to the app, and tell it to try again if it has not.';

const STATES = {
  waiting: { title: 'Approve this call?', tone: '', text: '' },
  approved: {
    title: 'Approved',
    tone: 'good',
    text: `This call can now run once, with exactly these arguments. ${GO_BACK}`,
  },
  used: {
    title: 'Approved and sent',
    tone: 'good',
    text: 'This call has been sent, and its approval is used up.',
  },
  denied: { title: 'Denied', tone: 'bad', text: 'This call was not sent, and will not be.' },
  void: {
    title: 'This call was cancelled',
    tone: '',
    text: 'Its server has changed since it was held, so it was not sent. If it is still wanted, have the app make it again.',
  },
  expired: {
    title: 'This call has expired',
    tone: '',
    text: 'Its time ran out, or its client lost access, so it was not sent. If it is still wanted, have the app make it again.',
  },
} as const;

export function ApprovalPage({ call, grant, site, now, allowances, error, typed }: Props): JSX.Element {
  const { title, tone } = STATES[call.state];
  const text = describeState(call, allowances);
  const msLeft = call.expiresAt - now;
  const seconds = Math.ceil(msLeft / 1000);
  return (
    <Layout title={title}>
      <h1>{title}</h1>
      {(error || text) && (
        <p
          id="state"
          class={`notice ${error ? 'bad' : tone}`}
          role={error ? 'alert' : 'status'}
          tabindex={-1}
          autofocus
        >
          {[error, text].filter(Boolean).join(' ')}
        </p>
      )}
      <dl>
        <dt>Asked by</dt>
        <dd>
          <bdi>{abridge(call.client, 64)}</bdi>
          {grant && <small>{describeGrant(grant)}</small>}
        </dd>
        {useShowsUsers() && (
          <>
            <dt>User</dt>
            <dd>{call.userID}</dd>
          </>
        )}
        <dt>Server</dt>
        <dd>
          <bdi>{revealInvisible(call.server)}</bdi>
        </dd>
        <dt>{call.kind === 'prompt' ? 'Prompt' : 'Tool'}</dt>
        <dd>
          <code>{revealInvisible(call.tool)}</code>
        </dd>
        {call.rule && (
          <>
            <dt>Held by</dt>
            <dd>{call.rule}</dd>
          </>
        )}
        {call.state === 'waiting' && (
          <>
            <dt>Time left</dt>
            <dd>
              <span role="timer" data-ms-left={msLeft}>
                {Math.floor(seconds / 60)} min {seconds % 60} s
              </span>
            </dd>
          </>
        )}
      </dl>
      {call.state !== 'waiting' && <AllowanceList allowances={allowances} now={now} />}
      <Arguments call={call} />
      {call.state === 'waiting' && <Decision call={call} site={site} />}
      {call.state === 'waiting' && call.arguments !== undefined && (
        <AllowanceForm call={call} isLocal={grant?.kind === 'local'} typed={typed} />
      )}
      {call.state === 'waiting' && <AllowanceList allowances={allowances} now={now} />}
      <p>
        <a href="/dashboard/waiting">See all that is waiting</a>
      </p>
    </Layout>
  );
}

/** While an allowance is in force, it would be untrue to say that only this one call can run. */
function describeState({ state }: HeldCallWithArguments, allowances: Props['allowances']): string {
  if (allowances.length === 0 || (state !== 'approved' && state !== 'used')) return STATES[state].text;
  const more = 'Later calls also run without asking, if they match what is allowed below.';
  return state === 'used' ? `This call has been sent. ${more}` : `This call can now run. ${more} ${GO_BACK}`;
}

/** The arguments have no scroll box of their own, so that the user must pass all of them to reach the buttons. */
function Arguments({ call }: { call: HeldCallWithArguments }): JSX.Element {
  if (call.arguments === undefined) {
    return <p class="notice">The arguments can no longer be read, so this call cannot be approved here.</p>;
  }
  // The route streams any further pieces into the page.
  const [shown = '', more] = showInPieces(call.arguments);
  const length = more
    ? `over ${Math.max(shown.length, call.arguments.length).toLocaleString('en')}`
    : shown.length.toLocaleString('en');
  const extras = showJSON(call.extras ?? '');
  return (
    <>
      <h2>{call.state === 'waiting' ? 'Arguments, as they will be sent' : 'Arguments'}</h2>
      {shown.length > 1000 && <p class="muted">They are {length} characters long, and shown in full.</p>}
      {call.arguments === '{}' ? <p>There are none.</p> : !more && <ArgumentFields value={call.arguments} />}
      {/* Arguments that are too long for fields are shown only as JSON. */}
      <details open={more !== undefined}>
        <summary>Exact JSON</summary>
        <pre id="arguments">{shown}</pre>
      </details>
      {extras && (
        <>
          <h2>Also sent</h2>
          <pre id="extras">{extras}</pre>
          <p class="muted">The app sends this beside the arguments, and the server may act on it.</p>
        </>
      )}
      {call.arguments.includes(REDACTED) && (
        <p class="muted">‹redacted› stands for a value that may be secret. The real one is sent.</p>
      )}
      {(more || /\\u[\da-f]{4}/.test(shown + extras)) && (
        <p class="muted">A character that cannot be seen is written as a code that starts with \u.</p>
      )}
    </>
  );
}

function Decision({ call, site }: { call: HeldCallWithArguments; site: Site }): JSX.Element {
  const canApprove = call.arguments !== undefined;
  return (
    <SessionForm action={`/asks/${call.id}`}>
      <NeedsScript site={site} />
      <div class="actions">
        <button type="submit" name="decision" value="deny">
          Deny
        </button>
        {canApprove && (
          <button type="submit" name="decision" value="approve" class="primary">
            Approve once
          </button>
        )}
      </div>
    </SessionForm>
  );
}

/** A name is only a claim, so it comes with what is known. */
function describeGrant({ kind, redirectUri }: GrantRow): string {
  return match(kind)
    .with('oauth', () => `Connected from ${findWebHost(redirectUri ?? '') ?? 'an app on a device'}`)
    .with('agent', () => 'An agent token')
    .with('local', () => 'A client on the gateway’s machine')
    .with('dashboard', () => 'The form on the Servers page')
    .exhaustive();
}
