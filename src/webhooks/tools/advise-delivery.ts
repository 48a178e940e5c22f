import type { WebhookURL } from '../model.js';
import type { ToolCall } from './tool.js';

export interface DeliveryAdvice {
  readonly forwarder_attached: boolean;
  readonly next_step?: string;
}

/** Says whether anything will deliver a URL's events, and if not, what to run. */
export async function adviseDelivery(call: ToolCall, { id, port, url }: WebhookURL): Promise<DeliveryAdvice> {
  if (await call.forwarding.findAttachment(call.userID, id)) return { forwarder_attached: true };
  const canProxy = call.mayCall('proxy_callback_events') && call.inbox.config().forwardPorts.includes(port);
  const steps = [
    'No forwarder is attached, so events are kept but not delivered yet.',
    `On the machine where the handler listens, run: gatehouse forward --url ${new URL(url).origin} --port ${port}`,
    "It needs a token, in --token or GATEHOUSE_TOKEN. The gateway's owner makes one with: gatehouse tokens create forwarder --allow webhooks:forward",
    ...(canProxy
      ? [
          `If the handler runs on the gateway's own host, call proxy_callback_events with port ${port} instead.`,
        ]
      : []),
  ];
  return { forwarder_attached: false, next_step: steps.join('\n') };
}
