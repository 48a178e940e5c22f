// The HTTP connections that the gateway opens to servers and to guarded URLs. undici is loaded at the first request.
// Commands and the webhook forwarder use node:http instead, each for a reason that it gives.
import type { LookupFunction } from 'node:net';
import type { Dispatcher, Pool } from 'undici';

/** The options of a pool for calls. They have no time-outs here, because the server's `timeoutMs` limits them. */
export const POOL_OPTIONS: Pool.Options = { headersTimeout: 0, bodyTimeout: 0, autoSelectFamily: true };

interface ClientOptions {
  /** Ends the connection, at whichever stage it is. */
  readonly signal: AbortSignal;
  /** A `timeout` of 0 turns off undici's limit of 10 s for connecting. */
  readonly connect?: { readonly timeout?: number; readonly lookup?: LookupFunction };
}

/**
 * Lends a connection of its own to one origin, and ends it afterwards. The client follows no redirect, and no
 * request on it can reach another origin.
 */
export async function withHTTPClient<T>(
  origin: string,
  { signal, connect }: ClientOptions,
  use: (client: Dispatcher) => Promise<T>,
): Promise<T> {
  const { Client } = await import('undici');
  signal.throwIfAborted();
  // The socket gets the signal too, since destroying a client does not stop an attempt to connect.
  const client = new Client(origin, { autoSelectFamily: true, connect: { ...connect, signal } });
  const destroy = (): void => void client.destroy();
  signal.addEventListener('abort', destroy);
  try {
    return await use(client);
  } finally {
    signal.removeEventListener('abort', destroy);
    destroy();
  }
}
