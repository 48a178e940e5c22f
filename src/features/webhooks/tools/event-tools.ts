// The tools that wait for, show, list and skip events.
import { z } from 'zod';
import type { EventSummary } from '../inbox/model.js';
import { requireURL } from './event-sender.js';
import { viewEvent } from './event-view.js';
import { CHANNEL_ID, EVENT, EVENT_ID, LISTED_EVENT, PATH_CONTAINS, STATE } from './schemas.js';
import { defineTool } from './tool.js';
import { ToolFault, unknownEvent } from './tool-fault.js';

const ISO_TIME = /^\d{4}-\d\d-\d\d(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$/i;

export const WAIT_FOR_WEBHOOK = defineTool({
  name: 'wait_for_webhook',
  title: 'Wait for a webhook',
  description:
    'Wait for an event, and return the oldest match received after since, at once if there is one. To get the next, pass its receivedAt as since. If none comes in time, the result is {"received": false}.',
  role: 'read',
  hints: { openWorldHint: true },
  inputs: {
    channel_id: CHANNEL_ID.optional(),
    method: z.string().max(10).optional().describe('Such as POST.'),
    path_contains: PATH_CONTAINS,
    since: z.string().max(64).optional().describe('An ISO time. By default, one second before this call.'),
    timeout_seconds: z.number().min(1).max(55).default(30).describe('How long to wait in all.'),
    wait_for_answer: z.boolean().default(false).describe("Whether to wait for the handler's answer too."),
  },
  output: EVENT.partial().extend({ received: z.literal(false).optional(), message: z.string().optional() }),
  async run(args, call) {
    const { inbox, clock, userID } = call;
    const { timeout_seconds: seconds } = args;
    const startedAt = clock.now();
    const since = args.since === undefined ? startedAt - 1000 : readSince(args.since);
    const filter = {
      channelID: args.channel_id,
      method: args.method?.toUpperCase(),
      pathContains: args.path_contains,
    };
    const found = await inbox.waitForEvent(userID, filter, since, call.upTo(seconds));
    if (!found) {
      const message = `No matching event came within ${seconds} s. To miss none, wait again with since ${new Date(since).toISOString()}.`;
      return { received: false as const, message };
    }
    const secondsLeft = Math.max(0, seconds - (clock.now() - startedAt) / 1000);
    if (args.wait_for_answer) await inbox.waitForAnswer(userID, found.id, call.upTo(secondsLeft));
    return (await viewEvent(call, found.id)).event;
  },
});

export const GET_EVENT = defineTool({
  name: 'get_event',
  title: 'Get an event',
  description:
    "Get one event: the request, the handler's answer and the status of its delivery. Credential headers are masked, and each body is cut at 16,000 characters.",
  role: 'read',
  hints: { openWorldHint: true },
  inputs: { event_id: EVENT_ID },
  output: EVENT,
  run: async ({ event_id }, call) => (await viewEvent(call, event_id)).event,
});

export const LIST_EVENTS = defineTool({
  name: 'list_events',
  title: 'List events',
  description:
    'List events, newest first, without headers or bodies. If there are older ones, pass next_cursor as cursor to get them.',
  role: 'read',
  hints: { openWorldHint: true },
  inputs: {
    channel_id: CHANNEL_ID.optional(),
    path_contains: PATH_CONTAINS,
    state: STATE.optional().describe('Only events in this state. A held event is pending.'),
    limit: z.int().min(1).max(50).default(20).describe('How many at most.'),
    cursor: z.string().max(256).optional().describe('The next_cursor of the page before.'),
  },
  output: z.object({ events: z.array(LISTED_EVENT), next_cursor: z.string().optional() }),
  async run({ channel_id: channelID, path_contains: pathContains, state, limit, cursor }, { inbox, userID }) {
    if (channelID !== undefined) await requireURL(inbox, userID, channelID);
    const page = await inbox.listEvents(userID, { channelID, pathContains, state }, { limit, cursor });
    return { events: page.events.map(showSummary), next_cursor: page.next };
  },
});

export const SKIP_EVENT = defineTool({
  name: 'skip_event',
  title: 'Skip a held event',
  description:
    'Give up on an event that is held or still pending, so that those behind it flow. It stays stored, and replay_event can send it again.',
  role: 'build',
  hints: { destructiveHint: true },
  inputs: { event_id: EVENT_ID },
  output: EVENT,
  async run({ event_id }, call) {
    if (!(await call.inbox.findEvent(call.userID, event_id))) throw unknownEvent();
    await call.forwarding.skip(call.userID, event_id);
    return (await viewEvent(call, event_id)).event;
  },
});

/** A time without an offset is UTC, since the caller cannot know the gateway's zone. */
function readSince(text: string): number {
  const parts = ISO_TIME.exec(text);
  const time = parts ? Date.parse(/T/i.test(text) && !parts[1] ? `${text}Z` : text) : Number.NaN;
  if (!Number.isNaN(time)) return time;
  throw new ToolFault('bad_args', 'since must be an ISO time, such as 2027-01-15T08:00:00Z.');
}

function showSummary(event: EventSummary): z.output<typeof LISTED_EVENT> {
  return {
    event_id: event.id,
    channel_id: event.channelID,
    method: event.method,
    path: event.path,
    event_type: event.eventType,
    state: event.state,
    response_status: event.responseStatus,
    latency_ms: event.latencyMs,
    error: event.error,
    kind: event.kind,
    received_at: new Date(event.receivedAt).toISOString(),
  };
}
