import { MODERN_VERSION } from '../mcp/protocol.js';
import { isRecord, tryParseObject } from '../mcp/raw-json.js';
import { type Clock, systemClock } from '../platform/clock.js';
import { quote } from '../platform/text.js';
import { VERSION } from '../platform/version.js';
import type { Line, LineListener } from './dial.js';
import { type FatalError, RegistrationError, TemporaryError } from './errors.js';
import { type Ending, keepConnected } from './keep-connected.js';
import type { ServeOptions, TunnelState } from './options.js';
import type { Target } from './read-target.js';

export const TUNNEL_PATH = '/connect';

export interface TunnelOptions extends Pick<ServeOptions, 'roles' | 'clock' | 'random'> {
  readonly target: Target;
  readonly signal: AbortSignal;
  onState(state: TunnelState): void;
  /** Serves one registered connection. */
  onOnline(line: Line): LineListener;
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
    onOpen: (line) => register(line, clock, options),
    onWait: (error, delayMs) => onState({ state: 'waiting', error, delayMs }),
  }).catch((error: FatalError) => {
    onState({ state: 'failed', error });
    throw error;
  });
  onState({ state: ending });
  return ending;
}

function register(line: Line, clock: Clock, { roles = {}, onState, onOnline }: TunnelOptions): LineListener {
  const params = { clientVersion: `gatehouse/${VERSION}`, protocolVersion: MODERN_VERSION, roles };
  line.send(JSON.stringify({ jsonrpc: '2.0', id: REGISTER_ID, method: 'hub/register', params }));
  const deadline = clock.after(REGISTER_MS, () =>
    line.drop(new TemporaryError('the gateway did not answer the registration')),
  );
  let registered: LineListener | undefined;

  function takeVerdict(text: string): void {
    const { id, result, error } = tryParseObject(text) ?? {};
    if (id !== REGISTER_ID) return;
    if (isRecord(error)) {
      const why = quote(String(error.message), 500);
      line.drop(new RegistrationError(`the gateway refused the registration: ${why}. Correct the roles.`));
    } else if (result !== undefined) {
      deadline.stop();
      registered = onOnline(line);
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
