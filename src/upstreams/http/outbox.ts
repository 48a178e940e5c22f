// The queue of notifications and responses that wait to be posted to a remote server.
import { Cancellation } from '../../mcp/cancellation.js';
import type { Clock } from '../../platform/clock.js';
import type { HTTPResponse } from '../../platform/http-response.js';
import type { TransportFailure } from '../upstream.js';

type Post = (message: string, cancellation: Cancellation) => Promise<HTTPResponse | TransportFailure>;

const MAX_POSTS = 32;
const POST_MS = 30_000;
const WAITING_CHARACTERS = 32 * 1024 * 1024;

/**
 * Posts notifications and answers. No call's limit or time-out covers those, and a server can draw any
 * number of them, so they take turns on a few connections.
 */
export class Outbox {
  readonly #post: Post;
  readonly #clock: Clock;
  readonly #waiting = new Set<{ message: string; done(): void }>();
  readonly #posting = new Set<Cancellation>();
  #waitingCharacters = 0;

  constructor(post: Post, clock: Clock) {
    this.#post = post;
    this.#clock = clock;
  }

  /** Resolves once the message has been taken, or given up. */
  send(message: string): Promise<void> {
    if (this.#waitingCharacters > WAITING_CHARACTERS) return Promise.resolve();
    return new Promise((done) => {
      this.#waiting.add({ message, done });
      this.#waitingCharacters += message.length;
      void this.#postNext();
    });
  }

  close(): void {
    for (const { done } of this.#waiting) done();
    this.#waiting.clear();
    for (const post of this.#posting) post.cancel('the connection ended');
  }

  async #postNext(): Promise<void> {
    const [next] = this.#waiting;
    if (!next || this.#posting.size >= MAX_POSTS) return;
    this.#waiting.delete(next);
    this.#waitingCharacters -= next.message.length;
    const post = new Cancellation();
    const deadline = this.#clock.after(POST_MS, () => post.cancel('timed out'));
    this.#posting.add(post);
    const response = await this.#post(next.message, post);
    if (!('kind' in response)) await response.dump();
    deadline.stop();
    this.#posting.delete(post);
    next.done();
    void this.#postNext();
  }
}
