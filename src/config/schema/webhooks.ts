// This module declares the keys under `webhooks`.
import { defaultsOf, type ValuesOf } from './keys.js';
import { COMMON } from './server.js';
import { byteSize, count, listOf, MIB, text, trueOrFalse, wholeNumber } from './values.js';

/** This is the name of the built-in server. */
export const WEBHOOKS_SERVER = 'webhooks';

/** These are its roles besides `all`. Commands check a rule against these before the server has ever run. */
export const WEBHOOK_ROLES = ['read', 'build', 'forward'];

export const ALLOWED_PATH = {
  pattern: /^(?!.*\/\.\.?(?:\/|$))(?!.*[?#*\\])\/[\x21-\x7e]{0,255}$/,
  problem: 'must start with "/" and have no query, wildcard, space or dot segment, as in "/stripe"',
};

const INBOX_LIMITS = {
  bodyBytes: byteSize.default(25 * MIB).meta({
    description: "It limits the size of an event's body. A larger one gets 413.",
    restricts: true,
  }),
  bodyBytesInFlight: wholeNumber(1, 2 ** 34)
    .default(128 * MIB)
    .meta({
      description:
        "It limits the total size of the bodies over 64 KiB that are arriving at once. One user's URLs may fill three quarters of it. Past the limit, a sender gets 503.",
      restricts: true,
    }),
  eventsPerDay: count.default(10_000).meta({
    description:
      'It limits the events that one URL takes in a UTC day, including test events and replays. Further ones get 429.',
    restricts: true,
  }),
  retentionDays: wholeNumber(1, 36_500).default(30).meta({
    description: 'It sets how long an event is kept after it arrives. A pending event is kept for good.',
    restricts: true,
  }),
  storedBytes: wholeNumber(1, 2 ** 44)
    .default(1024 * MIB)
    .meta({
      description:
        "It limits the size of each user's events and their answers. The oldest events that are not pending are removed to make room. When pending events fill it, that user's senders get 503.",
      restricts: true,
    }),
  urlsPerUser: wholeNumber(1, 65_535).default(100).meta({
    description: 'It limits the webhook URLs that one user may have.',
    restricts: true,
  }),
};

/** The inbox itself applies these keys. */
export const INBOX = {
  ...INBOX_LIMITS,
  forwardPorts: listOf(wholeNumber(1, 65_535)).default([]).meta({
    description:
      'It lists the ports of this host that the gateway itself may deliver to, when an admin calls `proxy_callback_events`. `gatehouse forward` does not need it.',
  }),
  allowedPaths: listOf(text.regex(ALLOWED_PATH.pattern, ALLOWED_PATH.problem)).default([]).meta({
    description:
      "It lists the paths that any webhook URL takes. It applies besides each URL's own list, and other paths get 403. `/a` covers `/a` and `/a/b`, but not `/ab`. With a list, a path that has a dot segment in any spelling is refused.",
    defaultText: 'every path',
    restricts: true,
  }),
};

/** The inbox's built-in server shares these keys with other servers. */
export const INBOX_SERVER = {
  prefix: text.default('').describe("It goes before the names of the inbox's tools."),
  disabled: trueOrFalse.default(false).meta({
    description: 'It turns the inbox off. Its URLs and events are kept.',
    restricts: true,
  }),
  hide: COMMON.hide,
  only: COMMON.only,
  ask: COMMON.ask,
  policy: COMMON.policy,
  overrides: COMMON.overrides,
};

export const WEBHOOKS = { ...INBOX, ...INBOX_SERVER };

export type WebhooksConfig = ValuesOf<typeof INBOX>;

export type WebhookLimits = ValuesOf<typeof INBOX_LIMITS>;

export const DEFAULT_WEBHOOK_LIMITS: WebhookLimits = defaultsOf(INBOX_LIMITS);
