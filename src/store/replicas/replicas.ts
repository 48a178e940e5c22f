/** `calls` carries calls and tunnels, `edge` what a client sent to the wrong replica, and `webhooks` the inbox's. */
export type Channel = 'calls' | 'tunnels' | 'edge' | 'webhooks';

/** The other `serve` processes on one PostgreSQL database. */
export interface Replicas {
  /** This one's id, for as long as its process lives. */
  readonly id: string;
  /** The others, as of the last second. It is empty while the database is out of reach. */
  list(): string[];
  /** Asks the database. Rejects if that is out of reach. */
  isPresent(id: string): Promise<boolean>;
  /**
   * Tells of each replica that comes or goes, and returns the way to stop. Where a message may have been lost,
   * each side sees the other go and come again, so nobody waits for an answer that will not come.
   */
  watch(listener: (id: string, isPresent: boolean) => void): () => void;
  /** Encrypted, in order, at most once, and deleted when it is read. Rejects if it may not have been sent. */
  send(to: string, channel: Channel, body: string): Promise<void>;
  /** Sends to each of the others. */
  broadcast(channel: Channel, body: string): Promise<void>;
  /** Returns the way to stop. A message that nobody listens for is dropped. */
  receive(channel: Channel, listener: (body: string, from: string) => void): () => void;
}
