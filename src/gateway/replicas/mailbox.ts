import type { Channel, Replicas } from '../../store/replicas/replicas.js';

/** Messages of one type between replicas. One that cannot be sent shows as its recipient's going. */
export class Mailbox<Message> {
  readonly #replicas: Replicas;
  readonly #channel: Channel;
  readonly #heading: string;

  /** `subject` tells its messages from the channel's others, without their being parsed. */
  constructor(replicas: Replicas, channel: Channel, subject: string) {
    this.#replicas = replicas;
    this.#channel = channel;
    this.#heading = `${subject} `;
  }

  /** False if it may not have been sent. */
  send(to: string, message: Message): Promise<boolean> {
    return hasWorked(this.#replicas.send(to, this.#channel, this.#heading + JSON.stringify(message)));
  }

  broadcast(message: Message): void {
    void hasWorked(this.#replicas.broadcast(this.#channel, this.#heading + JSON.stringify(message)));
  }

  /** Returns the way to stop. */
  receive(listener: (message: Message, from: string) => void): () => void {
    return this.#replicas.receive(this.#channel, (body, from) => {
      if (body.startsWith(this.#heading)) listener(JSON.parse(body.slice(this.#heading.length)), from);
    });
  }
}

function hasWorked(sending: Promise<void>): Promise<boolean> {
  return sending.then(
    () => true,
    () => false,
  );
}
