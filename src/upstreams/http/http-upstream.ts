// The upstream for a remote MCP server, which chooses between the two HTTP transports.

import type { HTTPServerConfig } from '../../config/config.js';
import { ByteBudget } from '../../platform/byte-budget.js';
import { within } from '../../platform/clock.js';
import { HTTPClient } from '../../platform/http-client.js';
import type { Attempt, Dialer } from '../mcp/dialer.js';
import { negotiate, RequestFailed } from '../mcp/handshake.js';
import { MCPUpstream } from '../mcp/mcp-upstream.js';
import { ServerLog } from '../mcp/server-log.js';
import type { Upstream, UpstreamContext } from '../upstream.js';
import { AccountsUpstream } from './accounts/accounts-upstream.js';
import { type Credentials, Endpoint, RENEWAL_GRACE_MS } from './endpoint.js';
import { AccountLinks } from './oauth/account-links.js';
import { openSSEChannel } from './sse-channel.js';
import { type ChannelOptions, StreamableChannel } from './streamable-channel.js';

const PROBE_MS = 3000;
const MIN_ARRIVING_BYTES = 16 * 1024 * 1024;

export function startHTTPUpstream(
  config: HTTPServerConfig,
  context: UpstreamContext,
  credentials: Credentials | AccountLinks | undefined,
): Upstream {
  if (!(credentials instanceof AccountLinks)) return startWithCredentials(credentials, config, context);
  const { clock, output } = context;
  return new AccountsUpstream(config.name, {
    links: credentials,
    clock,
    start(userID, own) {
      const warn = (line: string): void => output.warn(`for user "${userID}", ${line}`);
      return startWithCredentials(own, config, { ...context, output: { ...output, warn } });
    },
  });
}

function startWithCredentials(
  credentials: Credentials | undefined,
  config: HTTPServerConfig,
  context: UpstreamContext,
): MCPUpstream {
  const { clock, output, maxMessageBytes } = context;
  const log = new ServerLog(config, clock, output);
  const arriving = new ByteBudget(Math.max(4 * maxMessageBytes, MIN_ARRIVING_BYTES));
  const client = new HTTPClient(new URL(config.url).origin);

  async function dial(attempt: Attempt): ReturnType<Dialer['dial']> {
    const { CookieJar } = await import('./cookie-jar.js');
    const cookies = new CookieJar(clock, config.headers.cookie);
    const endpoint = new Endpoint({ config, client, credentials, cookies, log, clock });
    const options = { endpoint, clock, log, maxMessageBytes, arriving };
    const dialled = await (config.transport === 'sse'
      ? dialSSE(options, attempt)
      : dialStreamable(options, attempt, config.startupTimeoutMs));
    // A balancer has set its cookie by now. One that a call earns must not go out with another user's calls.
    if (config.isolation === 'shared') cookies.freeze();
    return dialled;
  }

  const explain = (cause: string): string =>
    log.mask(
      `${cause}${/cannot be reached \(\w+\)/.test(cause) ? '. Check its "url", and that it is running' : ''}.`,
    );
  async function close(): Promise<void> {
    stopWatching?.();
    await client.close();
    if (credentials?.settled) await within(clock, RENEWAL_GRACE_MS, credentials.settled());
  }

  const upstream = new MCPUpstream(config, context, { isChild: false, dial, explain, log, close });
  const stopWatching = credentials?.onSignIn?.(() => upstream.reconnect());
  return upstream;
}

async function dialStreamable(
  options: ChannelOptions,
  attempt: Attempt,
  startupTimeoutMs: number,
): ReturnType<Dialer['dial']> {
  const channel = new StreamableChannel(options);
  attempt.track(channel);
  const probe = {
    clock: options.clock,
    ms: Math.min(PROBE_MS, startupTimeoutMs / 3),
    lateMs: startupTimeoutMs / 2,
  };
  try {
    return { channel, handshake: await negotiate(channel.peer, { offer: attempt.offer, probe }) };
  } catch (error) {
    if (!isNotMCP(error)) throw error;
    await channel.stop();
    return dialSSE(options, attempt).catch((fallback) => {
      throw isNotMCP(fallback)
        ? new Error(`no MCP server answers at its "url" (${error.message}). Check the path`)
        : fallback;
    });
  }
}

async function dialSSE(options: ChannelOptions, attempt: Attempt): ReturnType<Dialer['dial']> {
  const channel = await openSSEChannel(options, attempt);
  return { channel, handshake: await negotiate(channel.peer, { offer: attempt.offer, probe: 'never' }) };
}

function isNotMCP(error: unknown): error is RequestFailed {
  return error instanceof RequestFailed && error.code === 'bad_reply';
}
