// The tools that list, create, change and delete webhook URLs.
import { z } from 'zod';
import type { WebhookURL } from '../inbox/model.js';
import { adviseDelivery } from './delivery-advice.js';
import { seesURLs } from './event-view.js';
import {
  CHANNEL_ID,
  DELIVERY_ADVICE,
  FIXED_REPLY_INPUTS,
  HOLDS,
  POLICY,
  POLICY_INPUTS,
  PORT,
  REPLY_MODE,
  readFixedReply,
  readPolicy,
  SYNC_TIMEOUT,
  showPolicy,
  WEBHOOK_URL,
} from './schemas.js';
import { defineTool, type ToolCall } from './tool.js';
import { unknownChannel } from './tool-fault.js';

const CHANNEL = z.object({
  channel_id: z.string(),
  webhook_url: WEBHOOK_URL,
  local_port: z.number(),
  label: z.string().nullable(),
  reply_mode: REPLY_MODE,
  reply_status: z.number(),
  reply_body: z.string().nullable(),
  sync_timeout_seconds: z.number(),
  last_event_at: z.string().nullable(),
  ...POLICY,
  allowed_paths: z.array(z.string()),
  has_signing_secret: z.boolean(),
});

export const LIST_URLS = defineTool({
  name: 'list_webhook_urls',
  title: 'List webhook URLs',
  description:
    'List your webhook URLs, newest first, each with its local port, its settings, whether a forwarder is attached, and the ordering keys that a failed event holds. URLs are masked for a caller that may not create them.',
  role: 'read',
  inputs: {},
  output: z.object({
    channels: z.array(CHANNEL.extend({ forwarder_attached: z.boolean(), blocked: HOLDS })),
  }),
  async run(_args, call) {
    const { inbox, forwarding, userID } = call;
    const holds = await forwarding.listHolds(userID);
    const channels = (await inbox.listURLs(userID)).map(async (url) => ({
      ...showChannel(url, call),
      forwarder_attached: (await forwarding.findAttachment(userID, url.id)) !== undefined,
      blocked: holds.filter(({ channelId }) => channelId === url.id),
    }));
    return { channels: await Promise.all(channels) };
  },
});

export const CREATE_URL = defineTool({
  name: 'create_webhook_url',
  title: 'Create a webhook URL',
  description:
    'Get the permanent public URL whose requests are stored and delivered to a local port. Whatever a sender appends to it is the path that the handler sees, and the header X-Gatehouse-Url has the whole URL. One port always has one URL, so a repeat call returns it and applies the options given. With retry_until_2xx, have the handler answer 2xx for a permanent failure, or that event holds those behind it.',
  role: 'build',
  hints: { idempotentHint: true },
  inputs: {
    port: PORT.describe('Where the handler listens, on localhost.'),
    label: z.string().max(64).optional().describe('A name for people. Empty removes it.'),
    reply_mode: REPLY_MODE.optional(),
    ...FIXED_REPLY_INPUTS,
    sync_timeout_seconds: SYNC_TIMEOUT,
    ...POLICY_INPUTS,
    allowed_paths: z
      .array(z.string().max(256))
      .optional()
      .describe('Other paths get 403. "/a" covers /a and /a/b. Empty, as for a new URL, allows all.'),
  },
  output: CHANNEL.extend({ created: z.boolean(), ...DELIVERY_ADVICE }),
  async run(args, call) {
    const { url, created } = await call.inbox.createURL(call.userID, args.port, {
      label: args.label === '' ? null : args.label,
      replyMode: args.reply_mode,
      ...readFixedReply(args),
      syncTimeoutSeconds: args.sync_timeout_seconds,
      allowedPaths: args.allowed_paths,
      ...readPolicy(args),
    });
    return {
      ...showChannel(url, call),
      created,
      next_step: created ? 'Call send_test_event to try the handler.' : undefined,
      ...(await adviseDelivery(call, url)),
    };
  },
});

export const SET_RESPONSE_MODE = defineTool({
  name: 'set_response_mode',
  title: 'Set what the sender gets',
  description:
    "Choose whether a URL's sender gets a fixed reply at once, or waits for the handler's own answer, as verification challenges and Vapi tool calls need.",
  role: 'build',
  hints: { idempotentHint: true },
  inputs: {
    channel_id: CHANNEL_ID,
    reply_mode: REPLY_MODE,
    ...FIXED_REPLY_INPUTS,
    sync_timeout_seconds: SYNC_TIMEOUT,
  },
  output: CHANNEL.pick({ channel_id: true, reply_mode: true, sync_timeout_seconds: true }),
  async run(args, { inbox, userID }) {
    const changes = {
      replyMode: args.reply_mode,
      ...readFixedReply(args),
      syncTimeoutSeconds: args.sync_timeout_seconds,
    };
    const url = await inbox.updateURL(userID, args.channel_id, changes);
    if (!url) throw unknownChannel();
    return { channel_id: url.id, reply_mode: url.replyMode, sync_timeout_seconds: url.syncTimeoutSeconds };
  },
});

export const DELETE_URL = defineTool({
  name: 'delete_webhook_url',
  title: 'Delete a webhook URL',
  description:
    'Delete a URL for good, with its saved secret and all its events, undelivered ones included. Senders then get 404, and its port gets a different URL next time.',
  role: 'build',
  hints: { destructiveHint: true, idempotentHint: true },
  inputs: { channel_id: CHANNEL_ID },
  output: z.object({ channel_id: z.string(), deleted: z.boolean() }),
  async run({ channel_id }, { inbox, userID }) {
    if (!(await inbox.deleteURL(userID, channel_id))) throw unknownChannel();
    return { channel_id, deleted: true };
  },
});

function showChannel(url: WebhookURL, call: ToolCall): z.output<typeof CHANNEL> {
  return {
    channel_id: url.id,
    webhook_url: seesURLs(call) ? url.url : url.maskedURL,
    local_port: url.port,
    label: url.label,
    reply_mode: url.replyMode,
    reply_status: url.replyStatus,
    reply_body: url.replyBody,
    sync_timeout_seconds: url.syncTimeoutSeconds,
    last_event_at: url.lastEventAt === null ? null : new Date(url.lastEventAt).toISOString(),
    ...showPolicy(url),
    allowed_paths: [...url.allowedPaths],
    has_signing_secret: url.hasSigningSecret,
  };
}
