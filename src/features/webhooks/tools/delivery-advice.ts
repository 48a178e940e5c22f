// The advice that a tool gives when no forwarder delivers a URL's events.
import { OWNER_ID } from '../../../store/tables.js';
import { MAKE_TOKEN } from '../forwarding/forwarding.js';
import type { WebhookURL } from '../inbox/model.js';
import type { ToolCall } from './tool.js';

interface DeliveryAdvice {
  readonly forwarder_attached: boolean;
  readonly next_step?: string;
}

/** Says whether anything will deliver a URL's events, and if not, what to run. */
export async function adviseDelivery(call: ToolCall, { id, port, url }: WebhookURL): Promise<DeliveryAdvice> {
  if (await call.forwarding.findAttachment(call.userID, id)) return { forwarder_attached: true };
  const canProxy =
    call.mayCall('proxy_callback_events') &&
    (await call.forwarding.checkTarget(call.userID, port).then(
      () => true,
      () => false,
    ));
  // A forwarder delivers the events of its token's user.
  const makeToken =
    call.userID === OWNER_ID
      ? `The gateway's owner makes one, under a name that they have not used yet, with ${MAKE_TOKEN}`
      : `It must be your user's own, with the role forward of the server webhooks. They make one at ${new URL(url).origin}/dashboard/agents`;
  const steps = [
    'No forwarder is attached, so events are kept but not delivered yet.',
    `On the machine where the handler listens, run: gatehouse forward --url ${new URL(url).origin} --port ${port}`,
    `It needs a token, in --token or GATEHOUSE_TOKEN. ${makeToken}`,
    ...(canProxy
      ? [
          `If the handler runs on the gateway's own host, call proxy_callback_events with port ${port} instead.`,
        ]
      : []),
  ];
  return { forwarder_attached: false, next_step: steps.join('\n') };
}
