// This module asks the other replicas which `gatehouse forward` commands are connected to them.
import type {
  ConnectedForwarder,
  ForwarderPresence,
} from '../../features/webhooks/forwarding/forwarder-presence.js';
import type { ClusterContext } from '../bus/replicas.js';
import { openRpc } from '../bus/rpc.js';

interface PresenceRequest {
  readonly userID: string;
  readonly forwarderID: string;
  readonly isReplaced: boolean;
}

export function createSharedPresence({ replicas, clock }: ClusterContext): ForwarderPresence {
  const connected = new Set<ConnectedForwarder>();
  const rpc = openRpc({
    replicas,
    clock,
    subject: 'attendance',
    async handle({ userID, forwarderID, isReplaced }: PresenceRequest) {
      const found = [...connected].filter((one) => one.userID === userID && one.forwarderID === forwarderID);
      if (isReplaced) await Promise.all(found.map((forwarder) => forwarder.closeAsReplaced()));
      return found.length > 0;
    },
  });

  return {
    register(forwarder) {
      connected.add(forwarder);
      return () => void connected.delete(forwarder);
    },
    async replace(userID, forwarderID) {
      await rpc.callAll({ userID, forwarderID, isReplaced: true });
    },
    async mayBeElsewhere(userID, { kind, id }) {
      // Every replica runs the gateway's own forwarders.
      if (kind === 'gateway') return true;
      const replies = await rpc.callAll({ userID, forwarderID: id, isReplaced: false });
      // A replica that is silent may have it.
      return [...replies.values()].some((isThere) => isThere !== false);
    },
    stop: rpc.stop,
  };
}
