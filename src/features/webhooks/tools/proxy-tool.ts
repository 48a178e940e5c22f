// The tool that starts, inspects and stops a forwarder inside the gateway.
import { z } from 'zod';
import type { ForwarderStatus } from '../forwarding/forwarding.js';
import type { URLChanges, WebhookURL } from '../inbox/model.js';
import { requireURL } from './event-sender.js';
import {
  ATTEMPTS,
  CHANNEL_ID,
  HOLDS,
  POLICY,
  POLICY_INPUTS,
  PORT,
  readPolicy,
  showPolicy,
  WEBHOOK_URL,
} from './schemas.js';
import { defineTool, type ToolCall } from './tool.js';
import { ToolFault, unknownChannel } from './tool-fault.js';

const STATUS = z
  .object({
    target: z.string(),
    listener: z.object({ expiresAt: z.string() }),
    standby: z.string().describe('Present while another forwarder holds the lease.'),
    forwarded: z.number(),
    failed: z.number(),
    lastError: z.string(),
    recent: ATTEMPTS,
    blocked: HOLDS,
    channel_id: z.string(),
    webhook_url: WEBHOOK_URL,
    ...POLICY,
  })
  .partial()
  .extend({ forwarding: z.boolean() });

export const PROXY_CALLBACK_EVENTS = defineTool({
  name: 'proxy_callback_events',
  title: "Forward events to a port on the gateway's host",
  description:
    "Run a forwarder inside the gateway, for a handler on the gateway's own host; for any other machine, run `gatehouse forward` there. With port it starts one for that port's URL, or else points the one that runs at the new target. With no arguments it returns the status, and with stop it stops, leaving undelivered events pending. It is for admins and the ports in webhooks.forwardPorts, and on SQLite a restart ends it. With retry_until_2xx, have the handler answer 2xx for a permanent failure, or that event holds those behind it.",
  role: 'forward',
  hints: { idempotentHint: true, openWorldHint: true },
  inputs: {
    port: PORT.optional().describe("Where the handler listens, on the gateway's loopback."),
    path: z
      .string()
      .max(500)
      .optional()
      .describe('With port: goes before each event\'s own path. "/" by default.'),
    stop: z.boolean().optional().describe('Stops after the delivery in progress.'),
    channel_id: CHANNEL_ID.optional().describe("Which URL's forwarder is meant, if you have several."),
    ...POLICY_INPUTS,
  },
  output: STATUS,
  async run(args, call) {
    const { inbox, forwarding, userID, grantID } = call;
    const { port, path } = args;
    if (args.stop) {
      const channelID = await chooseChannel(call, args.channel_id, port);
      const last = channelID === undefined ? undefined : await forwarding.stop(userID, channelID);
      return last ? showStatus(last, await inbox.findURL(userID, last.channelId)) : { forwarding: false };
    }
    if (port === undefined) {
      if (path !== undefined) throw new ToolFault('bad_args', 'path needs port too.');
      const channelID = await chooseChannel(call, args.channel_id, undefined);
      const status = channelID === undefined ? undefined : await forwarding.status(userID, channelID);
      if (!status)
        throw new ToolFault('not_found', 'No forwarder is running in the gateway. Give port to start one.');
      return showStatus(status, await changeURL(call, status.channelId, readPolicy(args)));
    }

    await forwarding.checkTarget(userID, port, path);
    const channelID = await chooseChannel(call, args.channel_id, port);
    const url =
      channelID === undefined
        ? (await inbox.createURL(userID, port, readPolicy(args))).url
        : await changeURL(call, channelID, readPolicy(args));
    return showStatus(await forwarding.start({ userID, grantID, channelID: url.id, port, path }), url);
  },
});

/**
 * The URL that a call means: the named one, the one being forwarded to the port, the port's own, or else the only
 * one being forwarded. A port's own comes before retargeting, so that a second handler never gets the first's events.
 */
async function chooseChannel(
  { inbox, forwarding, userID }: ToolCall,
  named: string | undefined,
  port: number | undefined,
): Promise<string | undefined> {
  if (named !== undefined) return (await requireURL(inbox, userID, named)).id;
  const running = await forwarding.list(userID);
  if (port !== undefined) {
    const aimed = running.find(({ target }) => Number(new URL(target).port || 80) === port);
    const known = aimed?.channelId ?? (await inbox.findURLByPort(userID, port))?.id;
    if (known !== undefined) return known;
  }
  if (running.length <= 1) return running[0]?.channelId;
  const choices = running.map(({ channelId, target }) => `${channelId} (to ${target})`).join(', ');
  throw new ToolFault('bad_args', `Several forwarders are running, so give channel_id: ${choices}.`);
}

async function changeURL(
  { inbox, userID }: ToolCall,
  channelID: string,
  changes: URLChanges,
): Promise<WebhookURL> {
  const isSame = Object.values(changes).every((value) => value === undefined);
  const url = await (isSame ? inbox.findURL(userID, channelID) : inbox.updateURL(userID, channelID, changes));
  if (!url) throw unknownChannel();
  return url;
}

function showStatus(
  { channelId, ...status }: ForwarderStatus,
  url: WebhookURL | undefined,
): z.output<typeof STATUS> {
  return { ...status, channel_id: channelId, ...(url && { webhook_url: url.url, ...showPolicy(url) }) };
}
