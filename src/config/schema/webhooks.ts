// This module declares the keys under `webhooks`.

const MIB = 1024 * 1024;

export const DEFAULT_WEBHOOK_LIMITS = {
  bodyBytes: 25 * MIB,
  bodyBytesInFlight: 128 * MIB,
  eventsPerDay: 10_000,
  retentionDays: 30,
  storedBytes: 1024 * MIB,
  urlsPerUser: 100,
};

export type WebhookLimits = Readonly<typeof DEFAULT_WEBHOOK_LIMITS>;

/** The config's `webhooks` key. */
export interface WebhooksConfig extends WebhookLimits {
  /** The ports of this host that the gateway itself may deliver to. */
  readonly forwardPorts: readonly number[];
  /** Holds for every URL, besides the URL's own list. Empty allows all. */
  readonly allowedPaths: readonly string[];
}

/** The name of the built-in server. */
export const WEBHOOKS_SERVER = 'webhooks';

/** Its roles besides `all`, for the commands that check a rule before the server has ever run. */
export const WEBHOOK_ROLES = ['read', 'build', 'forward'];

export const ALLOWED_PATH = {
  pattern: /^(?!.*\/\.\.?(?:\/|$))(?!.*[?#*\\])\/[\x21-\x7e]{0,255}$/,
  problem: 'must start with "/" and have no query, wildcard, space or dot segment, as in "/stripe"',
};
