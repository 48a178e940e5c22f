// This module keeps a client's streams of notifications open while gateways come and go.
import type { Cancellation } from '../../mcp/cancellation.js';
import { FAMILIES, META } from '../../mcp/protocol.js';
import { isRecord, type RawJSON, readValue, toMembers, writeObject } from '../../mcp/raw-json.js';
import { writeNotification } from '../../mcp/write-message.js';
import { within } from '../../platform/clock.js';
import type { BridgeContext } from './context.js';
import { type GatewayMessage, readMessages } from './response-reader.js';

interface Stream {
  /** The `subscriptions/listen` request, or undefined for the legacy stream. */
  readonly request: string | undefined;
  readonly stop: Cancellation;
  /** Hears of every try, whatever came of it. */
  onTried(isOpen: boolean): void;
  onMessage(message: GatewayMessage): void;
}

const REFUSED_RETRY_MS = 1000;

/** Holds a stream of changes open across gateways. A client on stdio sees no connection, so it would not reopen one. */
export async function keepStreamOpen(context: BridgeContext, stream: Stream): Promise<void> {
  const { link, clock } = context;
  const { stop } = stream;
  const stopped = new Promise((resolve) => stop.onCancel(resolve));
  while (!stop.cancelled) {
    const endpoint = await link.next().catch(() => undefined);
    if (!endpoint || stop.cancelled) break;
    const response = await endpoint.send(stream.request);
    const isOpen = typeof response !== 'string' && response.statusCode === 200;
    stream.onTried(isOpen);
    if (typeof response !== 'string') {
      stop.onCancel(() => response.destroy());
      await readMessages(response, context, (message) => stop.cancelled || stream.onMessage(message));
    }
    if (stop.cancelled) break;
    if (isOpen || typeof response === 'string') link.lose(endpoint);
    else await within(clock, REFUSED_RETRY_MS, stopped);
  }
  stream.onTried(false);
}

/** A modern client's `subscriptions/listen`. To the client it is one stream, however many gateways serve it. */
export function keepSubscription(
  context: BridgeContext,
  { id, line }: { id: RawJSON; line: string },
  stop: Cancellation,
): Promise<void> {
  const { pipe } = context;
  let isAcknowledged = false;
  return keepStreamOpen(context, {
    request: line,
    stop,
    onTried() {},
    onMessage({ text, method, envelope }) {
      if (method === 'notifications/subscriptions/acknowledged') {
        for (const message of isAcknowledged ? listCatchUpNotifications(id, envelope.get('params')) : [text])
          pipe.write(message);
        isAcknowledged = true;
      } else if (method !== undefined) {
        pipe.write(text);
      } else if (!isAcknowledged && envelope.has('error')) {
        pipe.write(`{"jsonrpc":"2.0","id":${id},"error":${envelope.get('error')}}`);
        stop.cancel('the gateway refused it');
      }
    },
  });
}

/** Anything may have changed while no gateway was watching. */
function listCatchUpNotifications(id: RawJSON, acknowledgement: RawJSON | undefined): string[] {
  const params = readValue(acknowledgement);
  const filter = isRecord(params) && isRecord(params.notifications) ? params.notifications : {};
  const uris: unknown[] = Array.isArray(filter.resourceSubscriptions) ? filter.resourceSubscriptions : [];
  const write = (method: string, members = {}): string =>
    writeNotification(
      method,
      toMembers(members).set('_meta', writeObject(new Map([[META.subscriptionID, id]]))),
    );
  return [
    ...FAMILIES.filter((family) => filter[`${family}ListChanged`]).map((family) =>
      write(`notifications/${family}/list_changed`),
    ),
    ...uris.map((uri) => write('notifications/resources/updated', { uri })),
  ];
}
