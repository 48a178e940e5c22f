// This module reads the `webhooks` section, which adds the inbox as a built-in server.

import type { ServerEntry, WebhooksServerConfig } from '../config.js';
import type { Warn } from '../faults.js';
import { knownKeysOf, readSection } from '../schema/keys.js';
import { table, validate } from '../schema/values.js';
import { INBOX, INBOX_SERVER, WEBHOOKS, WEBHOOKS_SERVER } from '../schema/webhooks.js';
import { findValue, type Table } from '../table.js';
import { refuseUnknownRestrictions, reportNearMisses } from '../unknown-keys.js';
import { DEFAULT_TIMEOUTS, SERVER_DEFAULTS } from './defaults.js';
import { readPolicy } from './policy.js';

const PATH = ['webhooks'];

export const WEBHOOK_KEYS = knownKeysOf(WEBHOOKS);

/** Returns the built-in server, or an empty list if the inbox is off. */
export function readWebhooks(
  root: Table,
  servers: readonly ServerEntry[],
  warn: Warn,
): WebhooksServerConfig[] {
  const value = findValue(root, PATH);
  if (value === undefined) return [];
  const section = validate(table, value, PATH);
  reportUnknownKeys(section, warn);
  const settings = readSection(INBOX, section, PATH);
  const { prefix, disabled, ...given } = readSection(INBOX_SERVER, section, PATH);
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
      ...given,
      policy: readPolicy(given, PATH),
      pin: 'off',
      settings,
    },
  ];
}

function reportUnknownKeys(section: Table, warn: Warn): void {
  const known = [...WEBHOOK_KEYS.restricting, ...WEBHOOK_KEYS.others];
  const reported = new Set<unknown>();
  reportNearMisses(section, WEBHOOK_KEYS, PATH, (path, problem) => {
    reported.add(path.at(-1));
    warn(path, problem);
  });
  refuseUnknownRestrictions(section, known, PATH);
  for (const key of section.keys()) {
    if (!known.includes(key) && !reported.has(key))
      warn([...PATH, key], `unknown key, ignored; there are ${known.join(', ')}`);
  }
}
