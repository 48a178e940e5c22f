// Builds the inbox from its stores, its intake and its waits.
import { within } from '../../../platform/clock.js';
import { digest } from '../../../platform/secrets.js';
import type { Keyring } from '../../../store/keyring.js';
import { describeOutage } from '../../../store/outage.js';
import { ChangeFeed } from './change-feed.js';
import { EventSealer } from './event-sealer.js';
import { createEventStore } from './event-store.js';
import type { Inbox, InboxContext } from './inbox.js';
import { createIntake } from './intake.js';
import { type IntakePolicy, mayReceive } from './intake-policy.js';
import type { FixedReply, ReplyMode } from './model.js';
import { buildLateReply, buildSyncReply } from './replies.js';
import { pruneInboxes } from './retention.js';
import { createURLStore } from './url-store.js';
import { createWaits } from './waits.js';

interface InboxOptions extends Omit<InboxContext, 'sealers'> {
  readonly keyring: Keyring;
}

/** The columns of a URL that the `/hooks/` route needs. */
export interface ReceivingURL extends IntakePolicy, FixedReply {
  readonly id: string;
  readonly userId: string;
  readonly replyMode: ReplyMode;
  readonly syncTimeoutSeconds: number;
  /** Its user may no longer have events stored. */
  readonly isPaused: boolean;
}

/** The inbox, with the operations that are not for one user. */
export interface OpenInbox extends Inbox {
  findBySecret(secret: string): Promise<ReceivingURL | undefined>;
  prune(signal: AbortSignal): Promise<void>;
  /** Gives sync senders a moment to get their answers, then ends every wait. */
  close(): Promise<void>;
}

const LAST_REPLIES_MS = 2000;

export function openInbox({ keyring, ...options }: InboxOptions): OpenInbox {
  const { store, clock, config, profiles } = options;
  const context: InboxContext = {
    ...options,
    sealers: {
      url: keyring.sealer('webhook-url'),
      event: new EventSealer(keyring),
      signingSecret: keyring.sealer('webhook-signing-secret'),
    },
  };
  const feed = new ChangeFeed(store);
  const events = createEventStore(context);
  const { endAll, ...waits } = createWaits(context, feed, events.findEvent);
  const findByHash = store.prepare(
    store.db
      .selectFrom('webhookUrls')
      .innerJoin('user', 'user.id', 'userId')
      .select([
        'webhookUrls.id',
        'userId',
        'replyMode',
        'syncTimeoutSeconds',
        'allowedPaths',
        'day',
        'dayCount',
      ])
      .select(['replyStatus', 'replyBody', 'level', 'ceilings'])
      .where('secretHash', '=', ''),
  );
  const awaitedReplies = new Set<Promise<unknown>>();

  return {
    config,
    profiles,
    ...createURLStore(context),
    ...events,
    ...waits,
    accept: createIntake(context),
    async waitForReply({ userID, id }, wait) {
      const answered = waits.waitForAnswer(userID, id, wait);
      awaitedReplies.add(answered);
      try {
        await answered.finally(() => awaitedReplies.delete(answered));
        return await buildSyncReply(id, await events.readEvent(userID, id), config().bodyBytes);
      } catch (error) {
        // A 503 would tell the sender that nothing was stored.
        if (describeOutage(error)) return buildLateReply(id);
        throw error;
      }
    },
    async findBySecret(secret) {
      const row = await findByHash(digest(secret));
      return (
        row && {
          ...row,
          isPaused: !mayReceive({ level: row.level, ceilings: JSON.parse(row.ceilings) }, profiles()),
        }
      );
    },
    prune: (signal) => pruneInboxes(context, signal),
    async close() {
      await within(clock, LAST_REPLIES_MS, Promise.allSettled(awaitedReplies));
      endAll();
      feed.close();
    },
  };
}
