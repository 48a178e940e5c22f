// The rules that decide whether an event is accepted, and the refusal that each of them gives.

import { type Grantable, type Profiles, permits } from '../../../access/grants/rules.js';
import type { User } from '../../../access/users/user.js';
import { WEBHOOKS_SERVER, type WebhooksConfig } from '../../../config/schema/webhooks.js';
import { DAY_MS } from '../../../platform/clock.js';
import { isPathAllowed } from './allowed-paths.js';
import { HEADER_NAME, HEADER_VALUE } from './headers.js';
import type { IntakeRefusal, NewEvent } from './model.js';

/** OPTIONS is a handshake, which only a handler can agree to, so it needs sync mode. */
export function listMethods(isLiveAsync = false): readonly string[] {
  return ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', ...(isLiveAsync ? [] : ['OPTIONS'])];
}

const MAX_HEADER_BYTES = 32 * 1024;
const FULL_RETRY_SECONDS = 60;

/** The columns of a URL that decide whether it takes an event. */
export interface IntakePolicy {
  readonly allowedPaths: string;
  readonly day: number;
  readonly dayCount: number;
}

export function refuse(
  reason: IntakeRefusal['reason'],
  message: string,
  retryAfterSeconds?: number,
): IntakeRefusal {
  return { kind: 'refused', reason, message, ...(retryAfterSeconds && { retryAfterSeconds }) };
}

export function refuseUnknown(): IntakeRefusal {
  return refuse('unknown-url', 'Channel not found');
}

export function refuseUser(): IntakeRefusal {
  return refuse('user-not-allowed', `This URL is paused, because its user has lost access. ${NEEDS_CEILING}`);
}

export function refuseLarge({ bodyBytes }: WebhooksConfig): IntakeRefusal {
  return refuse('body-too-large', `The body is larger than ${bodyBytes} bytes (webhooks.bodyBytes).`);
}

export function refuseFull({ storedBytes }: WebhooksConfig): IntakeRefusal {
  const message =
    `The inbox is full: with this event, the undelivered ones would pass ${storedBytes} bytes ` +
    '(webhooks.storedBytes). Send it again once they have been delivered.';
  return refuse('inbox-full', message, FULL_RETRY_SECONDS);
}

/** Checks what applies to every URL. A test event or a replay has passed no HTTP parser, and might be undeliverable. */
export function checkHead(head: Omit<NewEvent, 'body'>): IntakeRefusal | undefined {
  const { method, path, headers } = head;
  const methods = listMethods(head.isLiveAsync);
  if (!methods.includes(method)) {
    const hint = method === 'OPTIONS' ? " For a handshake, set the URL's reply mode to sync." : '';
    return refuse('method-not-allowed', `The method must be one of ${methods.join(', ')}.${hint}`);
  }
  if (!/^\/[\x21-\x7e\x80-\xff]*$/.test(path))
    return refuse(
      'bad-request',
      'The path must start with "/". Percent-encode its spaces and special characters.',
    );
  let bytes = path.length;
  for (const [name, value] of headers) {
    if (!HEADER_NAME.test(name))
      return refuse('bad-request', 'A header name must have only letters, digits and signs such as "-".');
    if (!HEADER_VALUE.test(value))
      return refuse('bad-request', `The header ${name} must be one line of Latin-1 text.`);
    bytes += name.length + value.length + 4;
  }
  return bytes > MAX_HEADER_BYTES
    ? refuse('headers-too-large', `The path and headers are larger than ${MAX_HEADER_BYTES} bytes.`)
    : undefined;
}

export function checkIntakePolicy(
  policy: IntakePolicy,
  path: string,
  config: WebhooksConfig,
  now: number,
): IntakeRefusal | undefined {
  if (!isPathAllowed(config.allowedPaths, path))
    return refuse('path-not-allowed', 'This path is not allowed (webhooks.allowedPaths).');
  if (!isPathAllowed(JSON.parse(policy.allowedPaths), path))
    return refuse('path-not-allowed', "This path is not among the URL's allowed paths.");
  if (policy.day !== Math.floor(now / DAY_MS) || policy.dayCount < config.eventsPerDay) return undefined;
  const message = `This URL has had its ${config.eventsPerDay} events for today (webhooks.eventsPerDay). The count restarts at 00:00 UTC.`;
  return refuse('daily-cap', message, Math.ceil((DAY_MS - (now % DAY_MS)) / 1000));
}

/** The tools that give out a URL. `gatehouse forward` needs the role of the second. */
const URL_TOOLS: readonly Grantable[] = [
  { server: WEBHOOKS_SERVER, toolNames: ['create_webhook_url'], roles: new Set(['build', 'all']) },
  { server: WEBHOOKS_SERVER, toolNames: ['proxy_callback_events'], roles: new Set(['forward', 'all']) },
];

export const NEEDS_CEILING =
  'Webhook URLs need a ceiling that covers webhooks:build or webhooks:forward. An admin can give one on the Users page.';

/** Whether a user may make URLs and have events stored. A member may if a grant of theirs could make a URL. */
export function mayReceive(user: Pick<User, 'level' | 'ceilings'> | undefined, profiles: Profiles): boolean {
  if (!user) return false;
  return (
    user.level === 'admin' ||
    URL_TOOLS.some((tool) => user.ceilings.every((rules) => permits(rules, { ...tool, profiles })))
  );
}
