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
  /**
   * Encrypted, at most once, and deleted when it is read. Messages of one subject, which is one word, and one
   * lane keep their order. Rejects if it may not have been sent. One that is no longer wanted when its turn
   * comes is dropped.
   */
  send(to: string, subject: string, body: string, lane?: number, isWanted?: () => boolean): Promise<void>;
  /** Returns the way to stop. A message that nobody listens for is dropped. */
  receive(subject: string, listener: (body: string, from: string) => void): () => void;
}
