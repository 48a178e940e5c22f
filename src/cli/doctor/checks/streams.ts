// These checks prove that event streams and WebSockets get through the proxy.
import { holdLocalGrant, type LocalGrantContext } from '../../../auth/local-grants.js';
import { type Finding, fault, ok } from '../findings.js';
import { openProbe, probe } from '../probe.js';

const ID = 'url:stream';

/** This is far longer than a round trip, and far shorter than the gateway's next keep-alive. */
const FIRST_BYTES_MS = 4000;

/** The gateway starts a stream with a short comment and then falls silent, so a proxy that buffers delivers nothing. */
export function checkStream(context: LocalGrantContext, origin: string): Promise<Finding> {
  const { clock } = context;
  return withEmptyGrant(context, async (token) => {
    // Clients accept compression, and a proxy's compressor is a buffer too.
    const headers = {
      authorization: `Bearer ${token}`,
      accept: 'text/event-stream',
      'accept-encoding': 'gzip',
    };
    const signal = AbortSignal.timeout(FIRST_BYTES_MS);
    const startedAt = clock.now();
    try {
      return await openProbe(origin, { path: '/mcp', headers }, signal, async (response) => {
        if (!response.isEventStream) return refused(`was answered with ${response.statusCode} and no stream`);
        // With no room for a body, the reading ends at its first byte.
        if (!(await response.readCapped(0)).isCut) return refused('ended before its first bytes');
        return ok(ID, `an event stream's first bytes arrived after ${clock.now() - startedAt} ms`);
      });
    } catch (error) {
      if (!signal.aborted) throw error;
      return fault(
        ID,
        `an event stream delivered nothing for ${FIRST_BYTES_MS / 1000} s: the proxy buffers it, so progress and questions come late, and slow calls time out`,
        'Switch off buffering and compression for text/event-stream (nginx: proxy_buffering off; Caddy: no "encode").',
      );
    }
  });
}

function refused(how: string): Finding {
  return fault(
    ID,
    `a request for an event stream, with a valid token, ${how}`,
    'Make the proxy pass GET /mcp on, with its Authorization and Accept headers, and keep the connection open.',
  );
}

const LIFETIME_MS = 60_000;

/** Lends the task the token of a grant that allows nothing, and deletes the grant afterwards. */
async function withEmptyGrant<T>(
  context: LocalGrantContext,
  task: (token: string) => Promise<T>,
): Promise<T> {
  // This token crosses the network, so it must expire even if we are killed.
  const expiresAt = context.clock.now() + LIFETIME_MS;
  const grant = await holdLocalGrant(context, {
    name: 'doctor',
    rules: [],
    parentSession: undefined,
    expiresAt,
  });
  try {
    return await task(grant.token);
  } finally {
    await grant.drop();
  }
}

/** An upgrade with no token gets 401 if it arrives as one, and 426 if a proxy has made it a plain request. */
export async function checkWebSocket(origin: string): Promise<Finding> {
  const headers = {
    'sec-websocket-version': '13',
    'sec-websocket-key': Buffer.alloc(16).toString('base64'),
  };
  const { status } = await probe(origin, { path: '/connect', headers, upgrade: 'websocket' });
  return status === 401
    ? ok('url:websocket', 'WebSockets get through, so tunnels can connect')
    : fault(
        'url:websocket',
        `a WebSocket to ${origin}/connect got ${status} instead of 401, so no tunnel can connect there`,
        'Have the proxy pass on the Upgrade and Connection headers, over HTTP/1.1.',
      );
}
