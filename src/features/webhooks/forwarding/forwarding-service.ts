// Builds the forwarding service from the `/forward` route and the gateway's own forwarders.
import type { BearerCheck } from '../../../auth/bearer.js';
import type { ForwardingContext } from './context.js';
import { createForwardRoute } from './forward-route.js';
import { type Forwarding, ForwardingRefusal } from './forwarding.js';
import type { ForwarderHosting } from './gateway-forwarders.js';
import { mayUseGatewayPorts, readBasis } from './job.js';
import { Leases } from './leases.js';
import { listHolds, skipEvent } from './queue.js';
import { findPrefixFault } from './target-path.js';

interface ForwardingOptions extends Omit<ForwardingContext, 'leases' | 'presence' | 'permissionChecks'> {
  readonly hosting: ForwarderHosting;
  readonly checkBearer: BearerCheck;
  /** The ports that the gateway listens on, as bound: its own, and that of its metrics. */
  readonly ownPorts: readonly number[];
}

const SHUTDOWN_WAIT_MS = 2000;

export function createForwarding(options: ForwardingOptions): Forwarding {
  const { store, hosting, inbox, clock, output, checkBearer, ownPorts, findRestriction } = options;
  const presence = hosting.createPresence();
  const leases = new Leases(store, clock, presence);
  const permissionChecks = new Set<() => unknown>();
  const context = { store, inbox, leases, presence, clock, output, permissionChecks, findRestriction };
  const commands = createForwardRoute(context, checkBearer);
  const own = hosting.createForwarders(context, findPortFault);
  let isClosed = false;

  function findPortFault(port: number): string | undefined {
    if (ownPorts.includes(port))
      return `Port ${port} is the gateway's own, and "webhooks.forwardPorts" cannot allow it. Give the handler's port.`;
    if (inbox.config().forwardPorts.includes(port)) return undefined;
    return (
      `The gateway may not deliver to its port ${port}. Its operator can add it to "webhooks.forwardPorts" in the ` +
      `config. Or run "gatehouse forward --url URL --port ${port}" on the handler's machine.`
    );
  }

  async function checkTarget(userID: string, port: number, path = '/'): Promise<void> {
    if (!(await mayUseGatewayPorts(store.db, userID))) {
      throw new ForwardingRefusal(
        "Only an admin's events may be delivered on the gateway's own host. " +
          `Run "gatehouse forward --url URL --port ${port}" on the handler's machine.`,
      );
    }
    const pathFault = findPrefixFault(path);
    const fault = findPortFault(port) ?? (pathFault && `Nothing was changed: ${pathFault}.`);
    if (fault) throw new ForwardingRefusal(fault);
  }

  return {
    route: commands.route,
    endRestricted: commands.endRestricted,
    checkPermissions() {
      for (const check of permissionChecks) check();
    },
    checkTarget,
    async findAttachment(userID, channelID) {
      const lease = (await leases.read(userID, channelID))?.lease;
      if (!lease || lease.expiresAt <= clock.now()) return undefined;
      const { kind, port, since } = lease.holder;
      return { kind, port, since };
    },
    async start({ userID, grantID, channelID, port, path = '/' }) {
      await checkTarget(userID, port, path);
      if (!(await leases.read(userID, channelID))) throw new ForwardingRefusal('Channel not found');
      const basis = await readBasis(store.db, grantID, inbox.profiles());
      if (isClosed) throw new ForwardingRefusal('The gateway is stopping. Try again when it is back.');
      return own.start({ userID, channelID, grantID, target: { port, path }, basis });
    },
    list: (userID) => own.list(userID),
    status: (userID, channelID) => own.status(userID, channelID),
    stop: (userID, channelID) => own.stop(userID, channelID),
    listHolds: (userID, channelID) => listHolds(inbox, userID, channelID),
    skip: (userID, eventID) => skipEvent(store, userID, eventID),
    async close() {
      isClosed = true;
      await Promise.all([commands.close(SHUTDOWN_WAIT_MS), own.close(SHUTDOWN_WAIT_MS)]);
      presence.stop();
    },
  };
}
