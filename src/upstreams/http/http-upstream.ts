// The upstream for a remote MCP server, which chooses between the two HTTP transports.

import type { Pool } from 'undici';
import type { HTTPServerConfig } from '../../config/config.js';
import { ByteBudget } from '../../platform/byte-budget.js';
import { POOL_OPTIONS } from '../../platform/http-connections.js';
import type { Attempt, Dialer } from '../mcp/dialer.js';
import { negotiate, RequestFailed } from '../mcp/handshake.js';
import { MCPUpstream } from '../mcp/mcp-upstream.js';
import { ServerLog } from '../mcp/server-log.js';
import type { Upstream, UpstreamContext } from '../upstream.js';
import { AccountsUpstream } from './accounts/accounts-upstream.js';
import { type Credentials, Endpoint } from './endpoint.js';
import { AccountLinks } from './oauth/account-links.js';
import { openSSEChannel } from './sse-channel.js';
import { type ChannelOptions, StreamableChannel } from './streamable-channel.js';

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
  const log = new ServerLog(config.name, config.secrets, clock, output);
  const arriving = new ByteBudget(Math.max(4 * maxMessageBytes, MIN_ARRIVING_BYTES));
  // Only a gateway that has remote servers loads undici for this.
  const pool: Promise<Pool> = import('undici').then(
    ({ Pool }) => new Pool(new URL(config.url).origin, POOL_OPTIONS),
  );

  async function dial(attempt: Attempt): ReturnType<Dialer['dial']> {
    const options = {
      endpoint: new Endpoint(config, await pool, credentials),
      clock,
      log,
      maxMessageBytes,
      arriving,
    };
    if (config.transport === 'sse') return dialSSE(options, attempt);
    const channel = new StreamableChannel(options);
    attempt.track(channel);
    try {
      return {
        channel,
        handshake: await negotiate(channel.peer, { offer: attempt.offer, probe: 'patiently' }),
      };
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

  const explain = (cause: string): string =>
    log.mask(
      `${cause}${cause.includes('cannot be reached') ? '. Check its "url", and that it is running' : ''}.`,
    );
  async function close(): Promise<void> {
    stopWatching?.();
    await (await pool).destroy();
  }

  const upstream = new MCPUpstream(config, context, { isChild: false, dial, explain, log, close });
  const stopWatching = credentials?.onSignIn?.(() => upstream.reconnect());
  return upstream;
}

async function dialSSE(options: ChannelOptions, attempt: Attempt): ReturnType<Dialer['dial']> {
  const channel = await openSSEChannel(options, attempt);
  return { channel, handshake: await negotiate(channel.peer, { offer: attempt.offer, probe: 'never' }) };
}

function isNotMCP(error: unknown): error is RequestFailed {
  return error instanceof RequestFailed && error.code === 'bad_reply';
}
