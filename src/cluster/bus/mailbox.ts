// A mailbox carries one-way messages of one type between replicas.
import type { Replicas } from './replicas.js';
// This queue bounds the memory that a server's notifications take on their way to another replica.

/** Messages are JSON. If one cannot be sent, the replicas' watchers see its recipient leave. */
export class Mailbox<Message> {
  readonly #replicas: Replicas;
  readonly #subject: string;
  readonly #laneOf: ((message: Message) => number) | undefined;

  /** `subject` is one word that no other mailbox has. Messages in different lanes may pass each other. */
  constructor(replicas: Replicas, subject: string, laneOf?: (message: Message) => number) {
    this.#replicas = replicas;
    this.#subject = subject;
    this.#laneOf = laneOf;
  }

  /** Rejects if it may not have been sent. */
  async post(to: string, message: Message, isWanted?: () => boolean): Promise<void> {
    await this.#replicas.send(to, this.#subject, JSON.stringify(message), this.#laneOf?.(message), isWanted);
  }

  /** Resolves to false if it may not have been sent. */
  send(to: string, message: Message, isWanted?: () => boolean): Promise<boolean> {
    return this.post(to, message, isWanted).then(
      () => true,
      () => false,
    );
  }

  broadcast(message: Message): void {
    for (const to of this.#replicas.list()) void this.send(to, message);
  }

  /** Returns the way to stop. */
  receive(listener: (message: Message, from: string) => void): () => void {
    return this.#replicas.receive(this.#subject, (body, from) => listener(JSON.parse(body), from));
  }
}

const UNSENT_CHARACTERS = 4 * 1024 * 1024;
/** About what a message costs beside its params. */
const MESSAGE_CHARACTERS = 512;

/** Sends a server's notifications, and drops those that it writes faster than the database takes them. */
export class LossyQueue<Message> {
  readonly #mailbox: Mailbox<Message>;
  #unsent = 0;

  constructor(mailbox: Mailbox<Message>) {
    this.#mailbox = mailbox;
  }

  send(to: string, message: Message & { readonly params: readonly (readonly [string, string])[] }): void {
    if (this.#unsent > UNSENT_CHARACTERS) return;
    const size = message.params.reduce(
      (sum, [key, value]) => sum + key.length + value.length,
      MESSAGE_CHARACTERS,
    );
    this.#unsent += size;
    void this.#mailbox.send(to, message).then(() => {
      this.#unsent -= size;
    });
  }
}
