// The tools that send a test event and replay a stored one.
import { z } from 'zod';
import { findHeader } from '../inbox/headers.js';
import { adviseDelivery } from './delivery-advice.js';
import { type Queued, replayEvent, sendTestEvent } from './event-sender.js';
import { viewEvent } from './event-view.js';
import {
  BODY,
  CHANNEL_ID,
  DELIVERY_ADVICE,
  EVENT,
  EVENT_ID,
  PROVIDER,
  SIGNING_SECRET,
  SYNC_REPLY,
  UNRECORDED,
  WAIT_SECONDS,
} from './schemas.js';
import { DEFAULT_TYPES } from './test-payloads.js';
import { defineTool, type ToolCall } from './tool.js';

const MIN_SYNC_WAIT_SECONDS = 2;

const SYNC_OUTCOME = z.object({
  reply_mode: z.literal('sync').optional(),
  event_id: z.string().optional(),
  reply_returned_to_sender: SYNC_REPLY.optional(),
  still_waiting: z.string().optional(),
});

const DEFAULTS = Object.entries(DEFAULT_TYPES)
  .map(([provider, type]) => `${type} (${provider})`)
  .join(', ');

export const SEND_TEST_EVENT = defineTool({
  name: 'send_test_event',
  title: 'Send a test event',
  description:
    "Send a sample event to one of your URLs, signed exactly as the provider signs, and return the handler's answer. It is stored and limited like a real one. Use openai for any Standard Webhooks sender; generic is never signed. With no forwarder attached it returns at once, and the event waits.",
  role: 'build',
  hints: { openWorldHint: true },
  inputs: {
    channel_id: CHANNEL_ID,
    provider: PROVIDER.describe('Whose body and signature to imitate.'),
    event_type: z
      .string()
      .max(80)
      .optional()
      .describe(
        `Defaults: ${DEFAULTS}. Stripe's checkout.session, payment_intent, charge, invoice, customer and customer.subscription types have their own shapes.`,
      ),
    path: z.string().max(256).default('/').describe("The handler's route, with any query."),
    body: BODY.optional().describe('The exact text to sign and send, in place of the sample.'),
    signing_secret: SIGNING_SECRET,
    wait_seconds: WAIT_SECONDS,
  },
  output: SYNC_OUTCOME.extend({
    sent: z.string(),
    signed: z.boolean(),
    event: EVENT.optional(),
    ...DELIVERY_ADVICE,
  }),
  async run(args, call) {
    const { sent, ...queued } = await sendTestEvent(call, call.userID, {
      channelID: args.channel_id,
      provider: args.provider,
      eventType: args.event_type,
      path: args.path,
      body: args.body,
      signingSecret: args.signing_secret,
    });
    const advice = await adviseDelivery(call, queued.url);
    const isSync = queued.url.replyMode === 'sync';
    const wanted = Math.max(args.wait_seconds, isSync ? MIN_SYNC_WAIT_SECONDS : 0);
    const seconds = advice.forwarder_attached ? wanted : 0;
    const outcome = isSync
      ? await awaitReply(call, queued, seconds)
      : { event: await awaitAnswer(call, queued, seconds) };
    return { sent, signed: queued.signed, ...advice, ...outcome };
  },
});

export const REPLAY_EVENT = defineTool({
  name: 'replay_event',
  title: 'Replay an event',
  description:
    "Deliver a copy of a stored event as a new one, and return it with the handler's answer. Its signature is the original's, which fails for a changed body and commonly expires after 5 minutes, so give provider to sign it afresh.",
  role: 'build',
  hints: { openWorldHint: true },
  inputs: {
    event_id: EVENT_ID,
    body: BODY.optional().describe("The exact text to send, in place of the original's body."),
    headers: z
      .record(z.string(), z.string())
      .optional()
      .meta({
        ...UNRECORDED,
        description: 'Replaces all the headers. A value that is left masked keeps the original.',
      }),
    provider: PROVIDER.optional().describe('Signs the copy afresh, as this provider does.'),
    signing_secret: SIGNING_SECRET,
    wait_seconds: WAIT_SECONDS,
  },
  output: EVENT.extend(DELIVERY_ADVICE),
  async run({ event_id: eventID, signing_secret: signingSecret, wait_seconds, ...changes }, call) {
    const queued = await replayEvent(call, call.userID, { eventID, signingSecret, ...changes });
    const advice = await adviseDelivery(call, queued.url);
    return { ...(await awaitAnswer(call, queued, advice.forwarder_attached ? wait_seconds : 0)), ...advice };
  },
});

async function awaitAnswer(
  call: ToolCall,
  { event }: Queued,
  seconds: number,
): Promise<z.output<typeof EVENT>> {
  if (seconds > 0) await call.inbox.waitForAnswer(call.userID, event.id, call.upTo(seconds));
  return (await viewEvent(call, event.id)).event;
}

/** What a real sender would get, unless the caller's wait ends before that sender's would. */
async function awaitReply(
  call: ToolCall,
  { event, url }: Queued,
  seconds: number,
): Promise<z.output<typeof SYNC_OUTCOME>> {
  const { inbox, userID } = call;
  const outcome = { reply_mode: 'sync', event_id: event.id } as const;
  const latest = await inbox.waitForAnswer(
    userID,
    event.id,
    call.upTo(Math.min(seconds, url.syncTimeoutSeconds)),
  );
  if (latest?.state === 'pending' && latest.responseStatus === null && seconds < url.syncTimeoutSeconds)
    return {
      ...outcome,
      still_waiting:
        'The handler has not answered yet. Delivery goes on, and get_event will show its answer.',
    };

  const { status, headers, body } = await inbox.waitForReply(event, call.upTo(0));
  const { text, encoding, note } = (await viewEvent(call, event.id)).showBody(body);
  const content_type = findHeader(headers, 'content-type') ?? null;
  const reply = { status, event_id: event.id, content_type, body: text ?? '', body_encoding: encoding, note };
  return { ...outcome, reply_returned_to_sender: reply };
}
