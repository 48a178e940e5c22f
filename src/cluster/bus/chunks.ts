// Messages between replicas are stored as encrypted chunks. This module splits them and puts them together again.
import { createID } from '../../platform/secrets.js';
import type { Sealer } from '../../store/keyring.js';

/** A chunk is one row. `other` is the recipient of one that is posted, and the sender of one that is read. */
export interface Chunk {
  readonly other: string;
  readonly sealed: string;
}

export interface Message {
  readonly other: string;
  readonly subject: string;
  readonly body: string;
}

export interface OutgoingMessage extends Message {
  readonly lane: number | undefined;
  readonly isWanted: (() => boolean) | undefined;
}

interface QueuedMessage extends Omit<OutgoingMessage, 'lane'> {
  readonly serial: number;
  readonly lane: string;
  /** How much of the body has been taken. */
  offset: number;
  resolve(): void;
  reject(fault: unknown): void;
}

const CHUNK_CHARACTERS = 2 ** 18;
/** The half leaves room for small messages beside large ones. */
const BATCH_CHARACTERS = 4.5 * CHUNK_CHARACTERS;

/** Cuts messages into chunks, so that a large one makes no statement slow and holds up only its own lane. */
export class Outbox {
  readonly #id: string;
  readonly #sealer: Sealer;
  /** Tells this connection's messages from those that an earlier one left unfinished. */
  readonly #run = createID(8);
  readonly #waiting = new Set<QueuedMessage>();
  #lastSerial = 0;

  constructor(id: string, sealer: Sealer) {
    this.#id = id;
    this.#sealer = sealer;
  }

  get isEmpty(): boolean {
    return this.#waiting.size === 0;
  }

  /** Resolves when its last chunk has been posted, or it has been dropped. */
  add(message: OutgoingMessage): Promise<void> {
    const lane = `${message.other} ${message.subject} ${message.lane}`;
    return new Promise((resolve, reject) => {
      this.#waiting.add({ ...message, serial: ++this.#lastSerial, lane, offset: 0, resolve, reject });
    });
  }

  async postBatch(post: (chunks: Chunk[]) => Promise<unknown>): Promise<void> {
    const chunks: Chunk[] = [];
    const finished: QueuedMessage[] = [];
    const heldUp = new Set<string>();
    let room = BATCH_CHARACTERS;
    for (const message of this.#waiting) {
      const { other, subject, body, serial, lane, offset } = message;
      // One that has begun is finished, or its recipient would keep the part that it has.
      if (offset === 0 && message.isWanted?.() === false) {
        finished.push(message);
        continue;
      }
      const end = findCut(body, offset + CHUNK_CHARACTERS);
      const isTaken = !heldUp.has(lane) && end - offset <= room;
      if (isTaken) {
        // The seal names both ends, so a row cannot be passed off as another replica's, or for another.
        const heading = [this.#id, other, this.#run, serial, subject, offset, body.length].join(' ');
        chunks.push({ other, sealed: this.#sealer.seal(`${heading}\n${body.slice(offset, end)}`) });
        room -= end - offset;
        message.offset = end;
      }
      if (isTaken && end === body.length) finished.push(message);
      else heldUp.add(lane);
    }
    if (chunks.length > 0) await post(chunks);
    for (const message of finished) if (this.#waiting.delete(message)) message.resolve();
  }

  fail(fault: unknown): void {
    for (const { reject } of this.#waiting) reject(fault);
    this.#waiting.clear();
  }
}

/** Never inside a surrogate pair, whose halves would not survive as UTF-8. */
function findCut(text: string, at: number): number {
  if (at >= text.length) return text.length;
  return (text.codePointAt(at - 1) ?? 0) > 0xffff ? at - 1 : at;
}

/** Puts messages together again. One that lacks a chunk is dropped. */
export class ChunkAssembler {
  readonly #id: string;
  readonly #sealer: Sealer;
  /** By sender, then by serial. */
  readonly #begun = new Map<string, { run: string | undefined; bodies: Map<string, string> }>();

  constructor(id: string, sealer: Sealer) {
    this.#id = id;
    this.#sealer = sealer;
  }

  /** The message that this chunk completes, if any. */
  open({ other, sealed }: Chunk): Message | undefined {
    const text = this.#sealer.open(sealed) ?? '';
    const split = text.indexOf('\n');
    const [from, to, run, serial = '', subject = '', offset, length] = text.slice(0, split).split(' ');
    if (from !== other || to !== this.#id) return undefined;
    const known = this.#begun.get(other);
    const begun = known && known.run === run ? known : { run, bodies: new Map<string, string>() };
    this.#begun.set(other, begun);
    const before = begun.bodies.get(serial) ?? '';
    begun.bodies.delete(serial);
    if (before.length !== Number(offset)) return undefined;
    const body = before + text.slice(split + 1);
    if (body.length === Number(length)) return { other, subject, body };
    begun.bodies.set(serial, body);
    return undefined;
  }

  keepOnly(senders: ReadonlyMap<string, unknown>): void {
    for (const sender of this.#begun.keys()) if (!senders.has(sender)) this.#begun.delete(sender);
  }
}
