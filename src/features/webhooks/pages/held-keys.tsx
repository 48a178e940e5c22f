// This component lists the ordering keys whose events wait behind one that is being retried.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { plural } from '../../../platform/text.js';
import { abridge } from '../../../web/components/abridge.js';
import { ConfirmButton } from '../../../web/components/confirm-button.js';
import { UserBadge } from '../../../web/components/current-user.js';
import { LocalTime } from '../../../web/components/time.js';
import type { Hold } from '../forwarding/forwarding.js';
import type { WebhookURL } from '../inbox/model.js';
import { nameURL } from './event-list.js';
import { linkToEvent } from './paths.js';

const MOST_SHOWN = 20;

export function HeldKeys({
  holds,
  urls,
}: {
  holds: readonly Hold[];
  urls: readonly WebhookURL[];
}): JSX.Element {
  const users = new Map(urls.map((url) => [url.id, url.userID]));
  const names = new Map(urls.map((url) => [url.id, nameURL(url)]));
  const strict = new Set(urls.filter(({ policy }) => policy === 'retry_until_2xx').map(({ id }) => id));
  return (
    <div id="holds" data-live="">
      {holds.length > 0 && (
        <section class="card held" aria-labelledby="holds-title">
          <h2 id="holds-title">{plural(holds.length, 'event')} being retried</h2>
          <p class="muted">
            Later events with the same URL and ordering key wait until delivery succeeds or you skip the
            event.
          </p>
          <ul class="rows">
            {holds.slice(0, MOST_SHOWN).map((hold) => (
              <li class="row item">
                <div>
                  <a href={linkToEvent(hold.eventId)}>
                    <bdi>{abridge(hold.event, 80)}</bdi>
                  </a>
                  <UserBadge userID={users.get(hold.channelId) ?? ''} />
                  <div>
                    <bdi>{abridge(hold.lastError, 200)}</bdi>
                  </div>
                  <small>
                    <bdi>{names.get(hold.channelId)}</bdi>
                    {hold.sessionId !== hold.channelId && (
                      <bdi> · ordering key {abridge(hold.sessionId, 64)}</bdi>
                    )}{' '}
                    · {plural(hold.attempts, 'attempt')} since <LocalTime at={Date.parse(hold.since)} /> ·{' '}
                    {strict.has(hold.channelId)
                      ? 'retried until the handler answers 2xx'
                      : 'retried for up to 5 minutes'}
                  </small>
                </div>
                <SkipButton eventID={hold.eventId} subject={abridge(hold.event, 40)} />
              </li>
            ))}
          </ul>
          {holds.length > MOST_SHOWN && <p class="muted">These are the oldest {MOST_SHOWN}.</p>}
        </section>
      )}
    </div>
  );
}

export function SkipButton({ eventID, subject }: { eventID: string; subject: string }): JSX.Element {
  return (
    <ConfirmButton action={`${linkToEvent(eventID)}/skip`} verb="Skip" subject={subject}>
      It is not delivered again, and later events stop waiting for it. You can still replay it.
    </ConfirmButton>
  );
}
