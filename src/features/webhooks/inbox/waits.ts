// Waits for an event to arrive, or for its handler to answer.
import { within } from '../../../platform/clock.js';
import { InFlight } from '../../../platform/in-flight.js';
import { describeOutage } from '../../../store/outage.js';
import { CLOCK_SKEW_MS } from '../../../store/time-bounds.js';
import type { ChangeFeed, WebhookTopic } from './change-feed.js';
import { findEvents, findLastArrival } from './event-store.js';
import type { Inbox, InboxContext } from './inbox.js';
import type { EventSummary, InboxChange, Wait } from './model.js';

type Waits = Pick<Inbox, 'waitForEvent' | 'waitForAnswer'> & {
  /** Ends every wait, now and from now on, as if its time had run out. */
  endAll(): void;
};

const OUTAGE_PAUSE_MS = 500;

/** A wait reads the store when it begins and when a change concerns it. It polls only during an outage. */
export function createWaits(context: InboxContext, feed: ChangeFeed, findEvent: Inbox['findEvent']): Waits {
  const {
    store: { db },
    clock,
  } = context;
  const open = new InFlight<object, () => void>();
  let hasEnded = false;

  /** Runs `check` until it returns true, and once more when the time is up. */
  async function watchUntil(
    userID: string,
    { timeoutMs, signal }: Wait,
    concerns: (change: InboxChange, topic: WebhookTopic) => boolean,
    check: () => Promise<boolean>,
  ): Promise<void> {
    let isOver = hasEnded || timeoutMs <= 0 || signal?.aborted === true;
    let wake = (): void => {};
    function end(): void {
      isOver = true;
      wake();
    }
    const unwatch = feed.watch(userID, (change, topic) => concerns(change, topic) && wake());
    const timer = clock.after(timeoutMs, end);
    signal?.addEventListener('abort', end);
    open.set(end, end);
    try {
      for (;;) {
        // This is set before the check, so that a change that comes meanwhile is not missed.
        const woken = new Promise<void>((resolve) => {
          wake = resolve;
        });
        const isLast = isOver;
        const isDone = await check().catch((error) => {
          if (isLast || !describeOutage(error)) throw error;
        });
        if (isDone || isLast) return;
        await (isDone === undefined ? within(clock, OUTAGE_PAUSE_MS, woken) : woken);
      }
    } finally {
      unwatch();
      timer.stop();
      signal?.removeEventListener('abort', end);
      open.take(end);
    }
  }

  return {
    async waitForEvent(userID, filter, since, wait) {
      let found: EventSummary | undefined;
      let after = since;
      await watchUntil(
        userID,
        wait,
        ({ channelID }, topic) =>
          topic === 'webhook-received' && channelID === (filter.channelID ?? channelID),
        async () => {
          const now = clock.now();
          const newest = await findLastArrival(db, userID, now);
          const range = {
            order: 'asc',
            from: { receivedAt: after },
            until: now + CLOCK_SKEW_MS,
            limit: 1,
          } as const;
          [found] = await findEvents(context, userID, filter, range);
          // What has not matched is not read again.
          after = Math.max(after, newest - 1);
          return found !== undefined;
        },
      );
      return found;
    },
    async waitForAnswer(userID, eventID, wait) {
      let event: EventSummary | undefined;
      await watchUntil(
        userID,
        wait,
        (change, topic) => change.eventID === eventID || topic === 'webhook-url-changed',
        async () => {
          event = await findEvent(userID, eventID);
          return event?.state !== 'pending' || Boolean(event.responseStatus);
        },
      );
      return event;
    },
    endAll() {
      hasEnded = true;
      for (const end of open.values()) end();
    },
  };
}
