// A forwarder's lease may be held from another process. This interface finds the forwarders that are connected there.

/** A `gatehouse forward` that is connected to this process. */
export interface ConnectedForwarder {
  readonly userID: string;
  readonly forwarderID: string | undefined;
  /** Resolves when it has let go of its leases. */
  closeAsReplaced(): Promise<unknown>;
}

export interface ForwarderPresence {
  /** Makes a forwarder known to the other processes, and returns a function that undoes that. */
  register(forwarder: ConnectedForwarder): () => void;
  /** Ends this forwarder's earlier connection to another process, which may not know that it is dead. */
  replace(userID: string, forwarderID: string): Promise<void>;
  /** Tells whether a lease's holder may be running in, or be connected to, another process. */
  mayBeElsewhere(userID: string, holder: { readonly kind: string; readonly id: string }): Promise<boolean>;
  stop(): void;
}

/** A lone gateway has every forwarder itself. */
export const LOCAL_PRESENCE: ForwarderPresence = {
  register: () => () => {},
  replace: async () => {},
  mayBeElsewhere: async () => false,
  stop() {},
};
