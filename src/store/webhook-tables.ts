import type { Generated } from 'kysely';

export interface WebhookTables {
  webhookUrls: {
    id: string;
    userId: string;
    port: number;
    label: string | null;
    secretHash: string;
    sealedSecret: string;
    replyMode: 'async' | 'sync';
    syncTimeoutSeconds: number;
    policy: 'any_answer' | 'retry_until_2xx';
    orderBy: string | null;
    /** A JSON array. */
    allowedPaths: string;
    sealedSigningSecret: string | null;
    day: Generated<number>;
    dayCount: Generated<number>;
    lastEventAt: number | null;
    leaseHolder: string | null;
    /** What to call the holder, for people. */
    leaseName: string | null;
    leaseExpiresAt: number | null;
    createdAt: number;
  };
  /** SQLite uses a partial index only if the query spells its condition out: `sql.lit('pending')`, `sql.lit(1)`. */
  webhookEvents: {
    seq: Generated<number>;
    id: string;
    userId: string;
    channelId: string;
    kind: 'live' | 'replay';
    replayOf: string | null;
    method: string;
    /** The path, the event's type and its ordering key. */
    sealedSummary: string;
    /** Like the next, a keyed hash that is equal for equal texts of one URL. */
    pathDigest: string;
    /** Empty for the empty key. */
    orderDigest: string;
    isLiveAsync: number;
    bodyBytes: number;
    /** Grows by itself when an answer is saved. */
    storedBytes: number;
    receivedAt: number;
    /** Never goes back to `pending`. */
    state: Generated<'pending' | 'answered' | 'failed' | 'skipped'>;
    /** Kept by triggers: 1 on the oldest pending event of each ordering key. */
    isHead: Generated<number>;
    attempts: Generated<number>;
    nextAttemptAt: Generated<number>;
    retriedMs: Generated<number>;
    heldSince: number | null;
    responseStatus: number | null;
    latencyMs: number | null;
    error: string | null;
    deliveredAt: number | null;
  };
  webhookRequests: MessageColumns;
  webhookAnswers: MessageColumns;
  /** Kept by triggers. */
  webhookUsage: { userId: string; storedBytes: number; pendingBytes: number };
}

interface MessageColumns {
  seq: number;
  userId: string;
  /** With the credentials masked. */
  sealedHeaders: string;
  sealedCredentials: string | null;
  sealedBody: Buffer;
}
