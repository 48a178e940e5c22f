import { HubTransport } from './hub-transport.js';
import type { Ending } from './keep-connected.js';
import type { ServeOptions } from './options.js';

/** The `McpServer` or the low-level `Server` of either official SDK. */
export interface McpServer {
  connect(transport: HubTransport): Promise<void>;
}

/** Publishes a server through a gateway, until it is stopped or replaced. Rejects with a FatalError. */
export async function serve(server: McpServer, options: ServeOptions = {}): Promise<Ending> {
  const transport = new HubTransport(options);
  try {
    await server.connect(transport);
    return await transport.closed;
  } finally {
    await transport.close();
  }
}
