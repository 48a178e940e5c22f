// Sends a later round of a call back to the replica that keeps its state.
import { type CallOwner, type CallRouter, LOCAL_CALL_ROUTER } from '../../gateway/call-router.js';
import type { ConnectionLocation } from './call-messages.js';
import type { RemoteCallClient } from './remote-call-client.js';

export function createCrossReplicaRouter(replicaID: string, remoteCalls: RemoteCallClient): CallRouter {
  function isElsewhere(owner: CallOwner | undefined): owner is ConnectionLocation {
    return owner !== undefined && (owner as ConnectionLocation).replica !== replicaID;
  }

  return {
    isElsewhere,
    connect: (call, owner) =>
      isElsewhere(owner)
        ? remoteCalls.reach(call.entry.server, owner)
        : LOCAL_CALL_ROUTER.connect(call, owner),
    // A tunnelled call needs no owner, since every round goes to whichever replica holds the tunnel.
    findOwner({ handshake: { protocolVersion, features }, isChild }, isInSession) {
      if (!isInSession && !isChild) return undefined;
      return { replica: replicaID, handshake: { protocolVersion, features } } satisfies ConnectionLocation;
    },
  };
}
