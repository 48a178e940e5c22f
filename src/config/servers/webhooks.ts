// This module reads the `webhooks` section, which adds the inbox as a built-in server.
import type { ServerEntry, WebhooksServerConfig } from '../config.js';
import type { Warn } from '../faults.js';
import { readOverrides } from '../read-overrides.js';
import { readSafeguards } from '../read-safeguards.js';
import { readToolFilter } from '../read-tool-filter.js';
import { fields, listOf, table, text, trueOrFalse, validate, wholeNumber } from '../schema/values.js';
import {
  ALLOWED_PATH,
  DEFAULT_WEBHOOK_LIMITS,
  WEBHOOKS_SERVER,
  type WebhookLimits,
} from '../schema/webhooks.js';
import type { Table } from '../table.js';
import { type KnownKeys, refuseUnknownRestrictions, reportNearMisses } from '../unknown-keys.js';
import { DEFAULT_TIMEOUTS, SERVER_DEFAULTS } from './defaults.js';

const PATH = ['webhooks'];

const count = wholeNumber(1, 1_000_000_000);

const LIMITS = {
  bodyBytes: wholeNumber(1, 256 * 1024 * 1024),
  bodyBytesInFlight: wholeNumber(1, 2 ** 34),
  eventsPerDay: count,
  retentionDays: wholeNumber(1, 36_500),
  storedBytes: wholeNumber(1, 2 ** 44),
  urlsPerUser: wholeNumber(1, 65_535),
} satisfies Record<keyof WebhookLimits, unknown>;

const schema = fields({
  ...LIMITS,
  forwardPorts: listOf(wholeNumber(1, 65_535)),
  allowedPaths: listOf(text.regex(ALLOWED_PATH.pattern, ALLOWED_PATH.problem)),
  prefix: text,
  disabled: trueOrFalse,
});

export const WEBHOOK_KEYS: KnownKeys = {
  restricting: [...Object.keys(LIMITS), 'allowedPaths', 'disabled', 'hide', 'only', 'ask'],
  others: ['forwardPorts', 'prefix', 'overrides'],
};

/** The built-in server that the `webhooks` key adds to the file's own, if it has that key. */
export function readWebhooks(
  root: Table,
  servers: readonly ServerEntry[],
  warn: Warn,
): WebhooksServerConfig[] {
  const value = root.get('webhooks') ?? undefined;
  if (value === undefined) return [];
  const entry = validate(table, value, PATH);
  const known = [...WEBHOOK_KEYS.restricting, ...WEBHOOK_KEYS.others];
  const named = new Set<unknown>();
  reportNearMisses(entry, WEBHOOK_KEYS, PATH, (path, problem) => {
    named.add(path.at(-1));
    warn(path, problem);
  });
  refuseUnknownRestrictions(entry, known, PATH);
  for (const key of entry.keys()) {
    if (!known.includes(key) && !named.has(key))
      warn([...PATH, key], `unknown key, ignored; there are ${known.join(', ')}`);
  }

  const { prefix = '', disabled, ...given } = validate(schema, entry, PATH);
  const own: Table = new Map([...entry].filter(([key]) => known.includes(key)));
  const terms = {
    ...readToolFilter(own, PATH),
    ...readOverrides(own, PATH),
    ask: readSafeguards(own, PATH).ask,
  };
  if (disabled) return [];
  // Rules name servers, so a grant for that server would otherwise open the inbox too.
  if (servers.some(({ name }) => name === WEBHOOKS_SERVER)) {
    warn(
      PATH,
      'the inbox is off, because one of your servers has the name "webhooks"; rename that server to turn it on',
    );
    return [];
  }
  return [
    {
      kind: 'webhooks',
      name: WEBHOOKS_SERVER,
      prefix: prefix.normalize(),
      timeoutMs: DEFAULT_TIMEOUTS.timeoutMs,
      ...SERVER_DEFAULTS,
      ...terms,
      pin: 'off',
      settings: Object.assign({ ...DEFAULT_WEBHOOK_LIMITS, forwardPorts: [], allowedPaths: [] }, given),
    },
  ];
}
