// Checks the port and the settings of a webhook URL.
import { ALLOWED_PATH } from '../../../config/schema/webhooks.js';
import { quote } from '../../../platform/text.js';
import { isCredentialHeader } from './headers.js';
import { InboxError, type URLChanges } from './model.js';
import { parseOrderBy } from './order-key.js';

const MAX_PATHS = 32;
export const MAX_REPLY_LENGTH = 4096;

export function checkPort(port: number): void {
  assertValid(
    Number.isInteger(port) && port >= 1 && port <= 65535,
    'The port must be a whole number from 1 to 65535.',
  );
}

/** Settings come from tools, forms and forwarders, so they are checked here, once. Throws an InboxError. */
export function checkChanges(changes: URLChanges): void {
  const {
    label,
    replyMode = 'async',
    syncTimeoutSeconds = 1,
    policy = 'any_answer',
    signingSecret,
  } = changes;
  assertValid([...(label ?? '')].length <= 64, 'A label has at most 64 characters.');
  assertValid(['async', 'sync'].includes(replyMode), 'The reply mode must be "async" or "sync".');
  assertValid(
    syncTimeoutSeconds >= 1 && syncTimeoutSeconds <= 100,
    'The sync timeout must be from 1 to 100 seconds.',
  );
  assertValid(
    ['any_answer', 'retry_until_2xx'].includes(policy),
    'The policy must be "any_answer" or "retry_until_2xx".',
  );
  assertValid((signingSecret ?? '').length <= 256, 'A signing secret has at most 256 characters.');
  if (changes.orderBy) checkOrderBy(changes.orderBy);
  checkFixedReply(changes.replyStatus ?? 200, changes.replyBody ?? '');

  const paths = changes.allowedPaths ?? [];
  assertValid(
    paths.length <= MAX_PATHS,
    `A URL allows at most ${MAX_PATHS} paths. Each also covers those below it.`,
  );
  for (const path of paths)
    assertValid(ALLOWED_PATH.pattern.test(path), `The allowed path ${quote(path)} ${ALLOWED_PATH.problem}.`);
}

function checkFixedReply(status: number, body: string): void {
  assertValid(
    Number.isInteger(status) && status >= 200 && status <= 299,
    'The reply status must be from 200 to 299, since the event has been stored.',
  );
  assertValid(body.length <= MAX_REPLY_LENGTH, `A reply has at most ${MAX_REPLY_LENGTH} characters.`);
  assertValid(!/[^\P{Cc}\t\r\n]/u.test(body), 'A reply has no control characters but tabs and line breaks.');
}

function checkOrderBy(text: string): void {
  const orderBy = text.length <= 200 ? parseOrderBy(text) : undefined;
  assertValid(
    orderBy !== undefined,
    `Events cannot be ordered by ${quote(text)}. Name a header, as in "header:X-Session-Id", or a JSON path, as in "$.data.object.id".`,
  );
  assertValid(
    !orderBy?.header || !isCredentialHeader(orderBy.header),
    `Events cannot be ordered by ${quote(text)}: such a header is taken for a credential, and ordering keys are shown. ` +
      'Name another header, or a JSON path that starts with "$.".',
  );
}

function assertValid(isValid: boolean, problem: string): void {
  if (!isValid) throw new InboxError(problem);
}
