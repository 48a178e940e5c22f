// This module declares the keys under `limits`.
import { defaultsOf, type ValuesOf } from './keys.js';
import { byteSize, count, MAX_TIMER_MS, MIB, wholeNumber } from './values.js';

export const LIMITS = {
  requestBytes: byteSize
    .default(16 * MIB)
    .describe("It limits the size of an MCP request's body. A larger request gets 413."),
  requestBytesInFlight: wholeNumber(1, 2 ** 34)
    .default(64 * MIB)
    .describe(
      'It limits the total size of the large MCP requests that are being received or served at once. Held calls get as much again, and so do calls that wait for input. Past the limit, a request gets 503 with `Retry-After`, or a tool error.',
    ),
  formBytes: byteSize
    .default(64 * 1024)
    .describe('It limits the size of the body of an OAuth request or a form. A larger one gets 413.'),
  jsonDepth: wholeNumber(1, 2000)
    .default(256)
    .describe('It limits how deeply the JSON in a request may nest. A deeper request gets 400.'),
  upstreamMessageBytes: byteSize
    .default(64 * MIB)
    .describe(
      "It limits the size of one message from a server. A larger message fails its call, and closes a tunnel's socket.",
    ),
  connections: count
    .default(4096)
    .describe(
      'It limits the open connections. The gateway lowers it to fit the limit on open files, for example to 448 under `ulimit -n 1024`. Past the limit, an unused connection is closed, and calls and streams get 429.',
    ),
  openCallsPerGrant: count
    .default(256)
    .describe(
      'It limits the calls and streams that one grant has open at once. Further ones get 429 with `Retry-After`.',
    ),
  inputRounds: count
    .default(16)
    .describe('It limits the rounds of questions in one call. A call that needs more fails.'),
  childrenPerServer: count
    .default(16)
    .describe(
      'It limits the processes or sessions of one isolated server. For a server with `"account": "user"`, it limits each user\'s sessions. Past the limit, no further one is started.',
    ),
  signInsPerMinute: count
    .default(10)
    .describe(
      'It limits the sign-ins that clients start from one address. Signed-in browsers are counted separately. An address may enter twice as many approval codes, and at least 10, and all addresses together ten times that. Further attempts get 429.',
    ),
  registrationsPerMinute: count
    .default(60)
    .describe('It limits the client registrations from one address. Further ones get 429.'),
  unapprovedClients: count
    .default(5000)
    .describe(
      'It limits the registered clients that were never approved. Past the limit, the oldest are removed. Each is removed after 24 hours in any case.',
    ),
  accessTokenSeconds: wholeNumber(1, Math.floor(MAX_TIMER_MS / 1000))
    .default(3600)
    .describe('It sets how long an access token lasts. An expired one gets 401.'),
  refreshTokenDays: wholeNumber(1, 3650)
    .default(90)
    .describe(
      'It sets how long a refresh token lasts after its last use. An expired one gets `invalid_grant`.',
    ),
  agentTokensPerUser: count
    .default(10)
    .describe(
      'It limits the agent tokens that one user has in force. Creating another fails with an error that says to revoke one.',
    ),
  memberChangesPerDay: count
    .default(1000)
    .describe(
      "It limits one member's new tokens, consents, grant edits and decisions in a UTC day. Further ones get 429, but revoking still works.",
    ),
  waitingAsksPerGrant: count
    .default(16)
    .describe(
      'It limits the held calls that one grant has waiting for an answer. Each waits for 10 minutes. A further call gets a tool error.',
    ),
  auditDays: wholeNumber(1, 36_500)
    .default(90)
    .describe('It sets how long the audit trail keeps an entry. Older entries are removed.'),
  auditEntries: count
    .default(5_000_000)
    .describe(
      "It limits the entries in the audit trail, apart from decisions and the history of grants. Past the limit, the busiest grant's oldest entries are removed.",
    ),
  auditBodyBytes: byteSize
    .default(16 * 1024)
    .describe(
      "It limits how much the audit trail keeps of one call's arguments, and of its result. Longer text is cut.",
    ),
};

export type Limits = ValuesOf<typeof LIMITS>;

export const DEFAULT_LIMITS: Limits = defaultsOf(LIMITS);
