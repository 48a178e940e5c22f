// These types describe the database's tables to Kysely.
import type { Generated } from 'kysely';

export const OWNER_ID = 'owner';

export type Suspension = 'not allowed' | 'refused' | 'sign-in due' | 'unconfirmed';

/** The columns that our own queries use. `db/` has the whole schema. */
export interface Tables extends WebhookTables {
  user: {
    id: string;
    name: string;
    /** Made up, because better-auth wants a unique one. */
    email: string;
    emailVerified: number;
    level: 'admin' | 'member' | 'viewer';
    shownEmail: string | null;
    groups: Generated<string>;
    ceiling: string | null;
    ceilings: Generated<string>;
    removedAt: number | null;
    suspension: Suspension | null;
    createdAt: string;
    updatedAt: string;
  };
  confirmations: {
    userId: string;
    issuer: string;
    subject: string;
    email: string | null;
    groups: string;
    confirmedAt: number | null;
    refreshToken: string | null;
    refreshAt: number;
    isRefused: number;
  };
  secrets: { name: string; sealed: string; updatedAt: number };
  groupCeilings: { name: string; ceiling: string };
  account: {
    id: string;
    providerId: string;
    accountId: string;
    userId: string;
    createdAt: string;
    updatedAt: string;
  };
  session: { id: string; expiresAt: string };
  verification: { id: string; expiresAt: string };
  oauthClient: {
    id: string;
    clientId: string;
    clientSecret: string | null;
    /** Set for a client that was added by hand. */
    userId: string | null;
    name: string;
    redirectUris: string;
    tokenEndpointAuthMethod: string;
    grantTypes: string;
    responseTypes: string;
    applicationType: string;
    skipConsent: number;
    requirePKCE: number;
    wasApproved: Generated<number>;
    createdAt: string;
    updatedAt: string;
  };
  oauthAccessToken: TokenColumns;
  oauthRefreshToken: TokenColumns & { rotatedAt: string | null };
  grants: {
    id: string;
    userId: string;
    kind: 'oauth' | 'agent' | 'local' | 'dashboard';
    name: string;
    rules: string;
    commandLine: string | null;
    clientId: string | null;
    redirectUri: string | null;
    audience: string | null;
    path: string | null;
    codeHash: string | null;
    redeemedAt: number | null;
    tokenHash: string | null;
    parentSession: string | null;
    label: string | null;
    askRules: Generated<string>;
    verifyOnDevice: Generated<number>;
    search: Generated<number>;
    callsPerMinute: number | null;
    lastUsedAt: number | null;
    createdAt: number;
    expiresAt: number | null;
    endedAt: number | null;
    endReason: string | null;
  };
  rotations: {
    refreshId: string;
    grantId: string;
    rotatedAt: number;
    uptime: number | null;
    answer: string | null;
  };
  unsentAnswers: { grantId: string; requestHash: string; runId: string; answer: string };
  signIns: {
    id: string;
    userId: string;
    clientId: string;
    request: string;
    code: string;
    triesLeft: number;
    cookieHash: string | null;
    keyHash: string | null;
    expiresAt: number;
  };
  loginLinks: { secretHash: string; userId: string; expiresAt: number };
  ownerSessions: { cookieHash: string; keyHash: string; userId: string; origin: string; expiresAt: number };
  sentForms: { cookieHash: string; digest: string; receipt: string | null; sentAt: number };
  passkey: { id: string; userId: string; name: string | null; credentialID: string; createdAt: string };
  upstreams: {
    commandLine: string;
    name: string;
    userId: string;
    position: number;
    state: string;
    cause: string | null;
    toolCount: number;
    listing: string | null;
    names: string | null;
  };
  pinnedServers: {
    commandLine: string;
    server: string;
    userId: string;
    mode: 'keep' | 'warn' | 'hold' | 'off';
    entryDigest: string | null;
  };
  pins: {
    commandLine: string;
    server: string;
    tool: string;
    digest: string;
    userId: string;
    definition: string;
    state: 'accepted' | 'waiting' | 'withdrawn';
    grantId: string;
    seenAt: number;
    wasServed: Generated<number>;
    isRejected: Generated<number>;
  };
  serverIdentities: {
    name: string;
    fingerprint: string | null;
    prefixes: string;
    hasVanished: number;
  };
  allowedHosts: { server: string; destination: string; createdAt: number };
  refusedHosts: {
    server: string;
    destination: string;
    privateAddress: string | null;
    isDismissed: number;
    at: number;
  };
  upstreamCredentials: {
    userId: string;
    server: string;
    sealedName: string | null;
    sealed: string;
    awaitsList: Generated<number>;
  };
  upstreamSignIns: {
    stateHash: string;
    userId: string;
    server: string;
    sealed: string | null;
    outcome: string | null;
    expiresAt: number;
  };
  auditEntries: {
    id: Generated<number>;
    at: number;
    kind: string;
    outcome: string;
    userId: string;
    grantId: string | null;
    client: string | null;
    server: string | null;
    name: string | null;
    durationMs: number | null;
    detail: string | null;
    /** JSON text, masked and perhaps cut. */
    arguments: string | null;
    result: string | null;
    /** How many refusals, or pruned entries, this one stands for. */
    count: Generated<number>;
  };
  auditSources: { userId: string; source: string; entries: number; fromId: number };
  auditBlocks: { key: string; start: number };
  callTotals: {
    stepMs: number;
    server: string;
    start: number;
    outcome: string;
    ms: number;
    calls: number;
    firstId: number;
    lastId: number;
  };
  toolTotals: { stepMs: number; start: number; server: string; name: string; outcome: string; calls: number };
  asks: {
    id: string;
    userId: string;
    grantId: string;
    server: string;
    tool: string;
    binding: string;
    target: string;
    shown: string;
    extras: string | null;
    rule: string | null;
    proposal: string | null;
    state: 'waiting' | 'approved' | 'denied' | 'used' | 'void';
    challenge: string | null;
    round: number;
    createdAt: number;
    expiresAt: number;
  };
  allowances: {
    id: string;
    userId: string;
    grantId: string;
    server: string;
    tool: string;
    target: string;
    terms: string | null;
    expiresAt: number | null;
  };
  devices: {
    id: string;
    userId: string;
    name: string;
    credentialId: string;
    publicKey: string;
    createdAt: number;
  };
  tunnels: { name: string; userId: string; createdAt: number };
  tunnelTokens: {
    id: string;
    tunnel: string;
    userId: string;
    serial: number;
    tokenHash: string;
    createdAt: number;
    expiresAt: number | null;
  };
  settings: { key: string; value: string };
  events: { id: Generated<number>; topic: string; payload: string; sender: string; createdAt: number };
}

interface TokenColumns {
  id: string;
  token: string;
  clientId: string;
  referenceId: string;
  expiresAt: string;
  revoked: string | null;
}

interface WebhookTables {
  webhookUrls: {
    id: string;
    userId: string;
    port: number;
    label: string | null;
    secretHash: string;
    sealedSecret: string;
    replyMode: 'async' | 'sync';
    replyStatus: number;
    /** Null stands for the JSON receipt. */
    replyBody: string | null;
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
  resourceLinks: { userId: string; uriDigest: string; server: string; expiresAt: number };
}

interface MessageColumns {
  seq: number;
  userId: string;
  /** With the credentials masked. */
  sealedHeaders: string;
  sealedCredentials: string | null;
  sealedBody: Buffer;
}
