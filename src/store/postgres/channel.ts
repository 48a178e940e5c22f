// The channel listens for other processes' commits and events, and notices when the database is out of reach.
import { Connection } from './connection.js';

interface StoredEvent {
  readonly id: number;
  readonly topic: string;
  readonly payload: string;
  readonly sender: string;
}

interface ChannelOptions {
  readonly url: string;
  onEvent(event: StoredEvent): void;
  /** Called with the fault when the database is lost, and with none when it is back. */
  onReachability(fault: Error | undefined): void;
}

/** Every commit that wrote something notifies this. */
export const CHANGES = 'gatehouse_changes';

/** How long a heartbeat vouches for the channel, from when it was sent. */
const FRESH_MS = 750;
const SILENCE_MS = 3000;
const PAGE = 1000;

// The timeout frees the locks of a process that hangs, or whose machine is gone.
const SETUP = `set idle_session_timeout = 15000; listen ${CHANGES}`;

// Events are written under the writers' lock, so their ids commit in order.
const READ_EVENTS = `select "id", "topic", "payload", "sender" from "events" where "id" > $1 order by "id" limit ${PAGE}`;

/**
 * The health of this one connection stands for the database's. Its heartbeat is the query for events,
 * so whatever was missed comes with the next one. The server sends notifications before its answer to a later
 * query, so an answered heartbeat proves that every commit before it has been heard of.
 */
export class Channel {
  /** Why the database is out of reach, while it is. */
  fault: Error | undefined;
  readonly #options: ChannelOptions;
  #connection: Connection | undefined;
  /** The one that answered the last heartbeat. A lock may have dialled another since. */
  #proven: Connection | undefined;
  #seenID: number | undefined;
  #revision = 0;
  #freshUntil = 0;
  #isBeating = false;
  #isAnotherDue = false;
  #isClosed = false;

  constructor(options: ChannelOptions) {
    this.#options = options;
  }

  async open(): Promise<void> {
    this.#seenID = await findLastID(this.connect());
    await this.#heartbeat();
  }

  /** The current session, which also holds this process's locks. */
  connect(): Connection {
    if (this.fault) throw this.fault;
    return this.#connection ?? this.#dial();
  }

  revision(): number {
    return performance.now() < this.#freshUntil ? this.#revision : ++this.#revision;
  }

  noteChange(): void {
    this.#revision++;
  }

  tick(): void {
    this.#connection?.tick();
    if (!this.#isBeating) void this.#heartbeat();
  }

  close(fault: Error): void {
    this.#isClosed = true;
    this.fault = fault;
    this.#connection?.cut(fault);
  }

  #dial(): Connection {
    this.#connection = new Connection({
      url: this.#options.url,
      setup: SETUP,
      silenceMs: SILENCE_MS,
      onNotification: () => {
        this.#revision++;
        void this.#heartbeat();
      },
      onEnd: () => {
        this.#connection = undefined;
        this.#freshUntil = 0;
        this.#revision++;
      },
    });
    return this.#connection;
  }

  async #heartbeat(): Promise<void> {
    this.#isAnotherDue = true;
    if (this.#isBeating || this.#seenID === undefined) return;
    this.#isBeating = true;
    while (this.#isAnotherDue && !this.#isClosed) {
      this.#isAnotherDue = false;
      for (const event of await this.#readEvents()) {
        this.#seenID = event.id;
        this.#options.onEvent(event);
      }
    }
    this.#isBeating = false;
  }

  async #readEvents(): Promise<StoredEvent[]> {
    const isNew = !this.#connection || this.#connection !== this.#proven;
    const sentAt = performance.now();
    try {
      const connection = this.#connection ?? this.#dial();
      // After a failover or a restore, ids may start again from further back.
      if (isNew) this.#seenID = Math.min(this.#seenID ?? 0, await findLastID(connection));
      const { rows } = await connection.query<StoredEvent>({
        name: 'events',
        text: READ_EVENTS,
        values: [this.#seenID],
      });
      if (connection.fault) throw connection.fault;
      // What was read while nobody listened must not pass for current.
      if (isNew || rows.length > 0) this.#revision++;
      this.#proven = connection;
      this.#freshUntil = sentAt + FRESH_MS;
      this.#isAnotherDue ||= rows.length === PAGE;
      if (this.fault) this.#setFault(undefined);
      return rows;
    } catch (error) {
      this.#connection?.cut(error);
      // One session that is ended at once says nothing of the others, so it gets a second try.
      if (!isNew && performance.now() - sentAt < FRESH_MS) this.#isAnotherDue = true;
      else this.#setFault(error as Error);
      return [];
    }
  }

  #setFault(fault: Error | undefined): void {
    if (this.#isClosed) return;
    this.fault = fault;
    this.#options.onReachability(fault);
  }
}

async function findLastID(connection: Connection): Promise<number> {
  return (await connection.query('select max("id") from "events"')).rows[0]?.max ?? 0;
}
