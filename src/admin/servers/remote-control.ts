// A command cannot reach into a running gateway, so it asks through the store's events to restart a server or to
// show its stderr. This module has both ends of that exchange.
import { STABLE_MS } from '../../config/file/watcher.js';
import { sleep, within } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import { createID } from '../../platform/secrets.js';
import { quote } from '../../platform/text.js';
import type { Keyring } from '../../store/keyring.js';
import type { Upstream } from '../../upstreams/upstream.js';
import { COMMAND_LINE, type QueryContext } from '../context.js';
import type { Installation } from '../installation.js';
import { restartServer } from './restart.js';

interface ServerRequest {
  readonly id: string;
  readonly action: 'restart' | 'logs';
  readonly name: string;
}

/** One gateway's reply. It has no state if the server does not run there. */
interface ServerReply {
  readonly state?: string;
  readonly cause?: string | undefined;
  /** Only a local server has these. */
  readonly lines?: readonly string[] | undefined;
}

const REPLY_MS = 10_000;
const RETRY_MS = 250;

/** Returns the reply of every gateway that runs the server. */
export async function askGateways(
  installation: Installation,
  action: ServerRequest['action'],
  name: string,
): Promise<ServerReply[]> {
  const { clock, config } = installation;
  // A server that has just been added or enabled starts only once the config is stable.
  const isDue = config.servers.some((entry) => entry.name === name && !('cause' in entry));
  const deadline = clock.monotonic() + (isDue ? 2 * STABLE_MS : 0);
  for (;;) {
    const running = (await collectReplies(installation, action, name)).filter(({ state }) => state);
    if (running.length > 0) return running;
    if (clock.monotonic() >= deadline)
      throw new OperatorError(
        `the gateway does not run a server ${quote(name)} itself. "gatehouse servers list" shows each server's state.`,
      );
    await sleep(clock, RETRY_MS);
  }
}

async function collectReplies(
  { store, clock, serves, openKeyring }: Installation,
  action: ServerRequest['action'],
  name: string,
): Promise<ServerReply[]> {
  if (serves === 0) throw new OperatorError('no gateway is running. Start "gatehouse serve" first.');
  const sealer = (await openKeyring()).sealer('server-reply');
  const id = createID(12);
  const replies: ServerReply[] = [];
  const isComplete = new Promise<true>((resolve) =>
    store.subscribe('server-replied', (sealed) => {
      const reply = JSON.parse(sealer.open(sealed) ?? '{}');
      if (reply.id === id && replies.push(reply) === serves) resolve(true);
    }),
  );
  await store.publish('server-asked', JSON.stringify({ id, action, name }));
  if (!(await within(clock, REPLY_MS, isComplete)))
    throw new OperatorError(`a gateway did not answer within ${REPLY_MS / 1000} s. Run "gatehouse status".`);
  return replies;
}

/** Answers commands until the returned function is called. */
export function answerCommands(
  { store, clock, keyring }: QueryContext & { readonly keyring: Keyring },
  findUpstream: (name: string) => Upstream | undefined,
): () => void {
  async function answer({ id, action, name }: ServerRequest): Promise<void> {
    const upstream = findUpstream(name);
    if (upstream && action === 'restart')
      await restartServer({ store, clock, actor: COMMAND_LINE }, name, upstream);
    const { state, cause } = upstream?.status() ?? {};
    const lines = action === 'logs' ? upstream?.recentStderr?.() : undefined;
    // Events are stored for a while, and a server may print private things.
    const sealed = keyring.sealer('server-reply').seal(JSON.stringify({ id, state, cause, lines }));
    await store.publish('server-replied', sealed);
  }
  // The command reports a reply that could not be sent as one that did not come.
  return store.subscribe('server-asked', (payload) => void answer(JSON.parse(payload)).catch(() => {}));
}
