// This queue bounds the memory that a server's notifications take on their way to another replica.

import type { Mailbox } from './mailbox.js';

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
