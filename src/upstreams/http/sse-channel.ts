// The older HTTP+SSE transport.
import { Cancellation } from '../../mcp/cancellation.js';
import { createSSEReader } from '../../mcp/sse-reader.js';
import type { HTTPResponse } from '../../platform/http-response.js';
import type { Attempt, Channel } from '../mcp/dialer.js';
import { RequestFailed } from '../mcp/handshake.js';
import { Peer } from '../mcp/peer.js';
import { type TransportFailure, transportFailure } from '../upstream.js';
import { Outbox } from './outbox.js';
import type { ChannelOptions } from './streamable-channel.js';

/** The HTTP+SSE transport of 2024-11-05: everything arrives on one GET stream, which first names where to POST. */
export async function openSSEChannel(options: ChannelOptions, attempt: Attempt): Promise<Channel> {
  const { endpoint, clock, log, maxMessageBytes: maxBytes } = options;
  const cancellation = new Cancellation();
  let path: string | undefined;
  let end: (how: string) => void = () => {};
  const ended = new Promise<string>((resolve) => {
    end = resolve;
  });
  let initialized: Promise<void> | undefined;

  function post(body: string, until: Cancellation): Promise<HTTPResponse | TransportFailure> {
    const headers = { 'content-type': 'application/json', 'mcp-protocol-version': peer.version };
    return endpoint.send({ method: 'POST', path, headers, body, cancellation: until });
  }

  async function postRequest(body: string, id: number): Promise<void> {
    await initialized;
    const response = await post(body, cancellation);
    if (!('kind' in response) && response.statusCode < 300) return response.dump();
    const failure =
      'kind' in response
        ? response
        : {
            ...transportFailure(
              'unavailable',
              `the server answered HTTP ${response.statusCode}${endpoint.quoteReason(await endpoint.readBody(response))}`,
            ),
            status: response.statusCode,
            unsent: response.statusCode === 404,
          };
    if (failure.unsent) end(failure.reason);
    peer.settle(id, failure);
  }

  const outbox = new Outbox(post, clock);
  const peer = new Peer({
    send(message, request) {
      const posted = request ? postRequest(message, request.id) : outbox.send(message);
      if (!request && peer.version !== undefined) initialized ??= posted;
      return true;
    },
    onNoise: (description, sample) => log.noise(description, sample),
    mask: log.ownSecrets,
  });

  async function stop(): Promise<void> {
    end('it was stopped');
    peer.close('the connection ended during the call, which may or may not have run');
    outbox.close();
    cancellation.cancel('the connection ended');
  }

  const channel = { peer, ended, stop, retire: stop };
  attempt.track(channel);
  const stream = await endpoint.send({
    method: 'GET',
    headers: { accept: 'text/event-stream' },
    cancellation,
  });
  if ('kind' in stream) throw new RequestFailed(stream.code, stream.reason);
  if (!stream.isEventStream)
    throw new RequestFailed('bad_reply', `it answered HTTP ${stream.statusCode} with no event stream`);

  const named = new Promise<URL | null>((resolve) => {
    const feed = createSSEReader({
      maxBytes,
      onEvent({ type, data }) {
        if (type === 'endpoint') resolve(URL.parse(data, endpoint.url.href));
        else if (type === 'message' && data !== '') peer.receive(data);
      },
      onOversized: (envelope) => peer.receiveOversized(envelope, maxBytes),
    });
    void stream.read(feed, maxBytes).then(() => end('the server ended its event stream'));
    void ended.then(() => resolve(null));
  });
  const target = await named;
  if (!target) throw new RequestFailed('bad_reply', 'its event stream named no endpoint');
  if (target.origin !== endpoint.url.origin)
    throw new Error('its event stream names an endpoint on another origin, which is refused');
  path = target.pathname + target.search;
  return channel;
}
