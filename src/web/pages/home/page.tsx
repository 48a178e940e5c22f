// The Home page says whether everything is well, what needs the user, and what happened lately.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { LabelledEntry } from '../../../admin/audit-trail.js';
import { ANY_FAILURE } from '../../../audit/failures.js';
import { plural } from '../../../platform/text.js';
import { abridge } from '../../components/abridge.js';
import { useLevel } from '../../components/current-user.js';
import { LiveHeading } from '../../components/live-heading.js';
import type { ShownServer } from '../../shown-servers.js';
import { Rows } from '../activity/rows.js';
import { ACTIVITY_PATH, formatCount, linkToActivity } from '../activity/view.js';
import { linkToServer, SERVERS_PATH, StateBadge } from '../servers/list-page.js';
import { WAITING_PATH } from '../waiting/page.js';
import type { WaitingCounts } from '../waiting/waiting.js';
import type { Step } from './next-steps.js';

interface Props {
  readonly servers: readonly ShownServer[];
  readonly waiting: WaitingCounts;
  readonly steps: readonly Step[];
  /** These are the calls of the last 24 hours. */
  readonly total: { readonly calls: number; readonly failures: number };
  readonly entries: readonly LabelledEntry[];
}

const MOST_SERVERS = 8;

export function HomePage({ servers, waiting, steps, total, entries }: Props): JSX.Element {
  const enabled = servers.filter(({ state }) => state !== 'disabled');
  const down = enabled.filter(isDown);
  const waitingCount = waiting.calls + waiting.changes + waiting.hosts;
  return (
    <>
      <LiveHeading title="Home" />
      <div id="home" data-live="">
        <p id="verdict" class="lead">
          {describeHealth(enabled, waitingCount)}
        </p>
        <div id="figures" class="figures">
          <Figure href={SERVERS_PATH} label="Servers up">
            {enabled.filter((server) => !isDown(server) && server.state !== 'starting').length} of{' '}
            {enabled.length}
          </Figure>
          <Figure href={WAITING_PATH} label="Waiting">
            {waitingCount}
          </Figure>
          <Figure
            href={linkToActivity({ filter: { kind: 'call' }, period: 'day' })}
            label="Calls in 24 hours"
          >
            {formatCount(total.calls)}
          </Figure>
          <Figure
            href={linkToActivity({ filter: { outcome: ANY_FAILURE }, period: 'day' })}
            label="Failed in 24 hours"
          >
            {formatCount(total.failures)}
          </Figure>
        </div>
        {waitingCount + down.length > 0 && <Attention waiting={waiting} down={down} />}
        {steps.length > 0 && <NextSteps steps={steps} />}
        <section id="lately" class="card">
          <div class="row">
            <h2>Lately</h2>
            <a href={ACTIVITY_PATH}>All activity</a>
          </div>
          {entries.length === 0 && <p class="muted">Nothing has happened yet.</p>}
          <ol id="trail" class="trail">
            <Rows entries={entries} />
          </ol>
        </section>
      </div>
    </>
  );
}

function isDown({ state, serverCatalog }: ShownServer): boolean {
  return state === 'offline' || serverCatalog.running?.upstream.status().needsSignIn === true;
}

function describeHealth(servers: readonly ShownServer[], waiting: number): string {
  const down = servers.filter(isDown).length;
  const starting = servers.filter(({ state }) => state === 'starting').length;
  const news = [
    down > 0 && `${plural(down, 'server')} ${down === 1 ? 'is' : 'are'} down.`,
    starting > 0 && `${plural(starting, 'server')} ${starting === 1 ? 'is' : 'are'} starting.`,
    waiting > 0 && `${plural(waiting, 'decision')} ${waiting === 1 ? 'is' : 'are'} waiting.`,
  ].filter(Boolean);
  if (news.length > 0) return news.join(' ');
  return servers.length === 0
    ? 'There is no server to use yet.'
    : 'Every server is up, and nothing is waiting.';
}

function Figure({ href, label, children }: { href: string; label: string; children: Child }): JSX.Element {
  return (
    <a class="card" href={href}>
      <b>{children}</b> <small>{label}</small>
    </a>
  );
}

function Attention({ waiting, down }: { waiting: WaitingCounts; down: readonly ShownServer[] }): JSX.Element {
  const decisions = [
    { count: waiting.calls, noun: 'call', purpose: 'to approve or deny' },
    { count: waiting.changes, noun: 'changed tool', purpose: 'to review' },
    { count: waiting.hosts, noun: 'refused host', purpose: 'to allow or dismiss' },
  ].filter(({ count }) => count > 0);
  return (
    <section id="attention" class="card">
      <h2>{useLevel() === 'admin' ? 'Needs you' : 'Needs attention'}</h2>
      <ul class="tasks">
        {decisions.map(({ count, noun, purpose }) => (
          <li class="row item">
            <a href={WAITING_PATH}>
              {plural(count, noun)} {purpose}
            </a>
            <span class="badge">Waiting</span>
          </li>
        ))}
        {down.slice(0, MOST_SERVERS).map(({ name, cause, serverCatalog }) => (
          <li id={`server-${encodeURIComponent(name)}`} class="row item">
            <div>
              <a href={linkToServer(name)}>{name}</a>
              <small>{cause ? `Cause: ${abridge(cause, 160)}` : 'An admin can see why.'}</small>
            </div>
            <StateBadge serverCatalog={serverCatalog} />
          </li>
        ))}
        {down.length > MOST_SERVERS && (
          <li class="row item">
            <a href={SERVERS_PATH}>{plural(down.length - MOST_SERVERS, 'more server')}</a>
          </li>
        )}
      </ul>
    </section>
  );
}

function NextSteps({ steps }: Pick<Props, 'steps'>): JSX.Element {
  return (
    <section id="steps" class="card">
      <h2>{steps.length === 1 ? 'Next step' : 'Next steps'}</h2>
      <ol class="tasks">
        {steps.map(({ title, text, href, command }) => (
          <li class="item">
            {href ? <a href={href}>{title}</a> : <b>{title}</b>}
            <small>{text}</small>
            {command && <code>{command}</code>}
          </li>
        ))}
      </ol>
    </section>
  );
}
