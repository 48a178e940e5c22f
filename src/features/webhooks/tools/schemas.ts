// The input and output schemas that several webhook tools share.
import { z } from 'zod';
import type { URLChanges, WebhookURL } from '../inbox/model.js';
import { MAX_REPLY_LENGTH } from '../inbox/url-validation.js';
import { PROVIDERS } from './providers.js';

/**
 * Keeps a value out of the audit trail and out of held calls. Beside secrets and URLs, that goes for whatever a sender
 * or a handler wrote, which may repeat them.
 */
export const UNRECORDED = { writeOnly: true } as const;

export const CHANNEL_ID = z.string().max(256).describe('From create_webhook_url or list_webhook_urls.');
export const EVENT_ID = z.string().max(256).describe('The id of an event.');
export const PORT = z.int().min(1).max(65_535);
export const PROVIDER = z.enum(PROVIDERS);
export const BODY = z.string().max(1_048_576);

export const REPLY_MODE = z
  .enum(['async', 'sync'])
  .describe(
    "async gives the sender the URL's fixed reply at once. sync keeps it waiting and gives it the handler's own answer.",
  );

export const SYNC_TIMEOUT = z
  .number()
  .min(1)
  .max(100)
  .optional()
  .describe('How long a sender waits in sync mode before it gets 504. 25 for a new URL.');

export const FIXED_REPLY_INPUTS = {
  reply_status: z
    .int()
    .min(200)
    .max(299)
    .optional()
    .describe('The status of an async reply. 200 for a new URL.'),
  reply_body: z
    .string()
    .max(MAX_REPLY_LENGTH)
    .optional()
    .describe(
      'The body of an async reply, such as "<Response/>" for Twilio. It is sent as JSON, XML or plain text, whichever it is.',
    ),
  reply_receipt: z
    .boolean()
    .optional()
    .describe('True sends a JSON receipt in place of a text, as a new URL does.'),
};

export const PATH_CONTAINS = z.string().max(200).optional().describe('A literal part of the path or query.');

export const WAIT_SECONDS = z
  .number()
  .min(0)
  .max(55)
  .default(20)
  .describe("How long to wait for the handler's answer.");

export const SIGNING_SECRET = z
  .string()
  .max(256)
  .optional()
  .meta({
    ...UNRECORDED,
    description:
      'The secret that the handler verifies with. Leave it out to use the one saved for the URL on the dashboard, which keeps it out of the chat.',
  });

export const POLICY_INPUTS = {
  retry_until_2xx: z
    .boolean()
    .optional()
    .describe(
      'If false, as for a new URL, any HTTP answer completes an event, except that a live async event is tried again for 5 minutes after a 429, 502, 503, 504 or broken connection, and is then failed. If true only a 2xx completes one: a failed event is tried again after 2 to 30 s, for ever, and holds the later events of its ordering key. The handler should then answer 2xx for a permanent failure too.',
    ),
  order_by: z
    .string()
    .max(200)
    .optional()
    .describe(
      'The ordering key: "header:NAME", or a JSON path such as "$.data.object.id". Empty, as for a new URL, orders the whole URL.',
    ),
};

const UNRECORDED_TEXT = z.string().meta(UNRECORDED);
const HEADERS = z.record(z.string(), z.string()).meta(UNRECORDED);
const ENCODING = z.literal('base64').optional().describe('Present for a body that is not UTF-8.');
const MASKED = z.string().optional().describe('Present if a body is not shown as it was sent.');
const KIND = z.enum(['live', 'replay']);

export const WEBHOOK_URL = z
  .string()
  .meta({ ...UNRECORDED, description: 'Whoever knows it can send events.' });

export const DELIVERY_ADVICE = {
  forwarder_attached: z.boolean(),
  next_step: z.string().optional(),
};

export const EVENT = z.object({
  id: z.string(),
  channelId: z.string(),
  method: z.string(),
  path: UNRECORDED_TEXT,
  requestHeaders: HEADERS,
  requestBody: UNRECORDED_TEXT.nullable(),
  requestBodyEncoding: ENCODING,
  responseStatus: z.number().nullable(),
  responseHeaders: HEADERS.nullable(),
  responseBody: UNRECORDED_TEXT.nullable(),
  responseBodyEncoding: ENCODING,
  note: MASKED,
  latencyMs: z.number().nullable(),
  error: z.string().nullable(),
  receivedAt: z.string(),
  kind: KIND,
  replayOf: z.string().nullable(),
  replayedByUserId: z.string().nullable(),
  deviceId: z.string().nullable(),
  status: z.string().describe('"answered CODE", or text that starts "pending:", "failed:" or "skipped:".'),
});

export const STATE = z.enum(['pending', 'answered', 'failed', 'skipped']);

export const LISTED_EVENT = z.object({
  event_id: z.string(),
  channel_id: z.string(),
  method: z.string(),
  path: UNRECORDED_TEXT,
  event_type: UNRECORDED_TEXT.nullable(),
  state: STATE,
  response_status: z.number().nullable(),
  latency_ms: z.number().nullable(),
  error: z.string().nullable(),
  kind: KIND,
  received_at: z.string(),
});

export const SYNC_REPLY = z.object({
  status: z.number(),
  event_id: z.string(),
  content_type: UNRECORDED_TEXT.nullable(),
  body: UNRECORDED_TEXT.nullable(),
  body_encoding: ENCODING,
  note: MASKED,
});

const KEYED = { sessionId: UNRECORDED_TEXT, event: UNRECORDED_TEXT, httpStatus: z.number().optional() };

export const HOLDS = z
  .array(
    z.object({
      ...KEYED,
      eventId: z.string(),
      attempts: z.number(),
      lastError: z.string(),
      since: z.string(),
    }),
  )
  .readonly()
  .describe('The ordering keys (sessionId) that are held, each by its oldest event.');

export const ATTEMPTS = z
  .array(z.object({ ...KEYED, id: z.string(), status: z.enum(['delivered', 'failed']), at: z.string() }))
  .readonly();

export const POLICY = { retry_until_2xx: z.boolean(), order_by: z.string().nullable() };

interface PolicyArguments {
  readonly retry_until_2xx?: boolean | undefined;
  readonly order_by?: string | undefined;
}

export function readPolicy({ retry_until_2xx: retries, order_by: orderBy }: PolicyArguments): URLChanges {
  return {
    policy: retries === undefined ? undefined : retries ? 'retry_until_2xx' : 'any_answer',
    orderBy: orderBy === '' ? null : orderBy,
  };
}

export function readFixedReply(args: z.output<z.ZodObject<typeof FIXED_REPLY_INPUTS>>): URLChanges {
  return {
    replyStatus: args.reply_status,
    replyBody: args.reply_body ?? (args.reply_receipt ? null : undefined),
  };
}

export function showPolicy({ policy, orderBy }: WebhookURL): {
  retry_until_2xx: boolean;
  order_by: string | null;
} {
  return { retry_until_2xx: policy === 'retry_until_2xx', order_by: orderBy };
}
