import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import type { Config } from '../config/config.js';
import { within } from '../platform/clock.js';
import { messageOf } from '../platform/operator-error.js';
import type { OAuthContext } from '../upstreams/http/oauth/context.js';
import type { AppEnv } from '../web/context.js';
import { addUpstreamCallbackRoute } from '../web/pages/servers/oauth-callback.js';

const LAST_PAGE_MS = 500;

/**
 * Stands in for a gateway that is not running. It takes the gateway's own address if it can, because a client
 * that was registered by hand has that in its redirect URI.
 */
export async function listenForCallback(
  config: Config,
  context: OAuthContext,
): Promise<{ origin: string; close(): Promise<void> }> {
  const app = new Hono<AppEnv>().notFound((c) => c.json({ error: 'temporarily_unavailable' }, 503));
  addUpstreamCallbackRoute(app, context);
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));

  let { publicUrl } = config;
  try {
    await once(server.listen(config.port, config.host), 'listening');
  } catch (error) {
    context.output.warn(`warning: the browser will return to a free port instead: ${messageOf(error)}`);
    publicUrl = undefined;
    await once(server.listen(0, '127.0.0.1'), 'listening');
  }
  return {
    origin: publicUrl ?? `http://localhost:${(server.address() as AddressInfo).port}`,
    async close() {
      await within(context.clock, LAST_PAGE_MS, once(server.close(), 'close'));
      server.closeAllConnections();
    },
  };
}
