// A tunnel's registration with the gateway, and the messages that report its state.
import { MODERN_VERSION } from '../mcp/protocol.js';
import { isRecord, tryParseObject } from '../mcp/raw-json.js';
import { type Clock, systemClock } from '../platform/clock.js';
import { quote } from '../platform/text.js';
import { VERSION } from '../platform/version.js';
import { type FatalError, RegistrationError, TemporaryError } from './errors.js';
import type { ServeOptions, TunnelState } from './options.js';
import { type Ending, keepConnected } from './reconnect.js';
import type { GatewaySocket, GatewaySocketListener } from './socket.js';
import type { Target } from './target.js';

export const TUNNEL_PATH = '/connect';

export interface TunnelOptions extends Pick<ServeOptions, 'roles' | 'clock' | 'random'> {
  readonly target: Target;
  readonly signal: AbortSignal;
  onState(state: TunnelState): void;
  /** Serves one registered connection. */
  onOnline(socket: GatewaySocket): GatewaySocketListener;
}

const REGISTER_ID = 'register';
const REGISTER_MS = 30_000;

/** Keeps a service registered with its gateway. Rejects with a FatalError. */
export async function runTunnel(options: TunnelOptions): Promise<Ending> {
  const { target, signal, onState, clock = systemClock, random = Math.random } = options;
  const ending = await keepConnected({
    target,
    signal,
    clock,
    random,
    onDial: () => onState({ state: 'connecting' }),
    onOpen: (socket) => register(socket, clock, options),
    onWait: (error, delayMs) => onState({ state: 'waiting', error, delayMs }),
  }).catch((error: FatalError) => {
    onState({ state: 'failed', error });
    throw error;
  });
  onState({ state: ending });
  return ending;
}

function register(
  socket: GatewaySocket,
  clock: Clock,
  { roles = {}, onState, onOnline }: TunnelOptions,
): GatewaySocketListener {
  const params = { clientVersion: `gatehouse/${VERSION}`, protocolVersion: MODERN_VERSION, roles };
  socket.send(JSON.stringify({ jsonrpc: '2.0', id: REGISTER_ID, method: 'hub/register', params }));
  const deadline = clock.after(REGISTER_MS, () =>
    socket.drop(new TemporaryError('the gateway did not answer the registration')),
  );
  let registered: GatewaySocketListener | undefined;

  function takeVerdict(text: string): void {
    const { id, result, error } = tryParseObject(text) ?? {};
    if (id !== REGISTER_ID) return;
    if (isRecord(error)) {
      const why = quote(String(error.message), 500);
      socket.drop(new RegistrationError(`the gateway refused the registration: ${why}. Correct the roles.`));
    } else if (result !== undefined) {
      deadline.stop();
      registered = onOnline(socket);
      onState({ state: 'online' });
    }
  }

  return {
    onText: (text) => (registered ? registered.onText(text) : takeVerdict(text)),
    onEnd() {
      deadline.stop();
      registered?.onEnd();
    },
  };
}

/** Puts changes of state into words. A cause that repeats is said once, and a fatal one is left to whoever catches it. */
export function reportStates(url: string, say: (line: string) => void): (state: TunnelState) => void {
  let last: string | undefined;
  return (change) => {
    if (change.state === 'connecting' && last !== undefined) return;
    const line = describe(change, url);
    if (line === undefined || line === last) return;
    last = line;
    say(line);
  };
}

function describe(change: TunnelState, url: string): string | undefined {
  switch (change.state) {
    case 'connecting':
      return `connecting to ${url}`;
    case 'online':
      return `online at ${url}`;
    case 'waiting':
      return `offline: ${change.error.message}. Trying again until it works.`;
    case 'replaced':
      return 'replaced: another copy of this service has connected, so this one stops';
    case 'stopped':
      return 'stopped';
    case 'failed':
      return undefined;
  }
}
