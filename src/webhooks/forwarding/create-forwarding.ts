import { within } from '../../platform/clock.js';
import type { ForwardingContext } from './context.js';
import { type CheckBearer, createForwardRoute } from './forward-route.js';
import { type Forwarding, ForwardingRefusal } from './forwarding.js';
import { Leases } from './leases.js';
import { OwnForwarder } from './own-forwarder.js';
import { listHolds, skipEvent } from './queue.js';
import { findPrefixFault } from './target-path.js';

export interface ForwardingOptions extends Omit<ForwardingContext, 'leases'> {
  readonly checkBearer: CheckBearer;
  /** The ports that the gateway listens on, as bound: its own, and that of its metrics. */
  readonly ownPorts: readonly number[];
}

/** A handler at a breakpoint must not hang the caller. Its delivery still ends as usual. */
const CALLER_PATIENCE_MS = 10_000;
const SHUTDOWN_PATIENCE_MS = 2000;

export function createForwarding(options: ForwardingOptions): Forwarding {
  const { store, inbox, clock, output, checkBearer, ownPorts } = options;
  const leases = new Leases(store, clock);
  const context = { store, inbox, leases, clock, output };
  const commands = createForwardRoute(context, checkBearer);
  /** With their channel ids. One that has been stopped stays until its last delivery has ended. */
  const forwarders = new Map<OwnForwarder, string>();
  let isClosed = false;

  function listRunning(userID: string, channelID?: string): OwnForwarder[] {
    return [...forwarders]
      .filter(([own, id]) => own.userID === userID && own.isRunning && id === (channelID ?? id))
      .map(([own]) => own);
  }

  function findPortFault(port: number): string | undefined {
    if (ownPorts.includes(port))
      return `Port ${port} is the gateway's own, and "webhooks.forwardPorts" cannot allow it. Give the handler's port.`;
    if (inbox.config().forwardPorts.includes(port)) return undefined;
    return (
      `The gateway may not deliver to its port ${port}. Its operator can add it to "webhooks.forwardPorts" in the ` +
      `config. Or run "gatehouse forward --url URL --port ${port}" on the handler's machine.`
    );
  }

  function checkTarget(port: number, path = '/'): void {
    const pathFault = findPrefixFault(path);
    const fault = findPortFault(port) ?? (pathFault && `Nothing was changed: ${pathFault}.`);
    if (fault) throw new ForwardingRefusal(fault);
  }

  return {
    route: commands.route,
    checkTarget,
    async findAttachment(userID, channelID) {
      const lease = (await leases.read(userID, channelID))?.lease;
      if (!lease || lease.expiresAt <= clock.now()) return undefined;
      const { kind, port, since } = lease.holder;
      return { kind, port, since };
    },
    async start({ userID, grantID, channelID, port, path = '/' }) {
      checkTarget(port, path);
      if (!(await leases.read(userID, channelID))) throw new ForwardingRefusal('Channel not found');
      if (isClosed) throw new ForwardingRefusal('The gateway is stopping. Try again when it is back.');
      const target = { port, path };
      const [running] = listRunning(userID, channelID);
      if (running) {
        await running.retarget(grantID, target);
        return running.status();
      }
      const own = new OwnForwarder(context, { userID, channelID, grantID, target, findPortFault });
      forwarders.set(own, channelID);
      void own.ended.then(() => forwarders.delete(own));
      await within(clock, CALLER_PATIENCE_MS, own.started);
      return own.status();
    },
    list: (userID) => Promise.all(listRunning(userID).map((own) => own.status())),
    status: async (userID, channelID) => listRunning(userID, channelID)[0]?.status(),
    async stop(userID, channelID) {
      const [own] = listRunning(userID, channelID);
      if (own) await within(clock, CALLER_PATIENCE_MS, own.stop());
      return own?.status();
    },
    listHolds: (userID, channelID) => listHolds(store.db, userID, channelID),
    skip: (userID, eventID) => skipEvent(store, userID, eventID),
    async close() {
      isClosed = true;
      const all = [...forwarders.keys()];
      const stopped = Promise.all(all.map((own) => own.stop()));
      await Promise.all([commands.close(SHUTDOWN_PATIENCE_MS), within(clock, SHUTDOWN_PATIENCE_MS, stopped)]);
      await Promise.all(all.map((own) => own.abort()));
    },
  };
}
