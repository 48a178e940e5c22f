// This is the database connection on which a replica holds its presence lock, and writes and reads its messages.
import { type Clock, systemClock, within } from '../../platform/clock.js';
import type { Sealer } from '../../store/keyring.js';
import { Connection, TICK_MS } from '../../store/postgres/connection.js';
import { FROM_PRESENT_REPLICAS, PRESENCE } from '../../store/presence.js';
import { type Chunk, ChunkAssembler, type Message, Outbox, type OutgoingMessage } from './chunks.js';

export interface BusConnectionOptions {
  readonly url: string;
  readonly id: string;
  readonly sealer: Sealer;
  readonly clock: Clock;
  onPresent(others: Map<string, string>): void;
  onMessage(message: Message): void;
  /** Called once, unless the line is closed on purpose. */
  onLost(): void;
}

/** One connection, on which a replica holds the lock that says it is present, and posts and reads its letters. */
export interface BusConnection {
  /** Reads who else is present. */
  poll(): Promise<void>;
  post(message: OutgoingMessage): Promise<void>;
  close(): Promise<void>;
}

const SILENCE_MS = 5000;
/** Frees the lock of a replica that hangs, or whose machine is gone. */
const ABSENCE_MS = 15_000;
const FLUSH_ON_CLOSE_MS = 1000;

const PRESENT = `select objid::int8::int4 as id, pid ${FROM_PRESENT_REPLICAS}`;

const POST = `with posted as (
    insert into "replicaMessages" ("sender", "recipient", "sealed")
    select $1, * from unnest($2::int4[], $3::text[]) returning "recipient")
  select pg_notify('gatehouse_' || "recipient", '') from posted group by "recipient"`;

const READ = `with read as (delete from "replicaMessages" where "recipient" = $1 returning *)
  select "sender", "sealed" from read order by "id"`;

const SWEEP = `delete from "replicaMessages" where "recipient" not in (select id from (${PRESENT}) present)`;

export async function openBusConnection(options: BusConnectionOptions): Promise<BusConnection> {
  const { url, id, sealer, clock, onPresent, onMessage, onLost } = options;
  const outbox = new Outbox(id, sealer);
  const assembler = new ChunkAssembler(id, sealer);
  let isOpen = false;
  let others = new Map<string, string>();
  let looks = 0;
  let queue: Promise<unknown> = Promise.resolve();

  const connection = new Connection({
    url,
    setup: `set idle_session_timeout = ${ABSENCE_MS}; set synchronous_commit = off; set lock_timeout = 2000;
      listen gatehouse_${id}; listen gatehouse_joined`,
    silenceMs: SILENCE_MS,
    onNotification(channel) {
      if (isOpen) (channel === 'gatehouse_joined' ? look : read)().catch(() => {});
    },
    onEnd(fault) {
      ticker.stop();
      outbox.fail(fault);
      if (!isOpen) return;
      isOpen = false;
      onLost();
    },
  });
  const ticker = systemClock.every(TICK_MS, () => connection.tick());

  // Any fault ends the line, because a letter may have gone with it and the others have to learn of that.
  function lose(error: unknown): never {
    connection.cut(error);
    throw connection.fault;
  }

  /** Runs one step at a time. Callers that ask for a step which has not begun share it. */
  function shared(step: () => Promise<void>): () => Promise<void> {
    let next: Promise<void> | undefined;
    return () => {
      if (next) return next;
      next = queue.then(() => {
        next = undefined;
        return step().catch(lose);
      });
      queue = next.catch(() => {});
      return next;
    };
  }

  async function readPresent(): Promise<void> {
    const { rows } = await connection.query({ name: 'present', text: PRESENT });
    others = new Map(rows.map((row) => [String(row.id), String(row.pid)]));
    others.delete(id);
  }

  async function readLetters(): Promise<Chunk[]> {
    const { rows } = await connection.query({ name: 'read', text: READ, values: [id] });
    return rows.map(({ sender, sealed }) => ({ other: String(sender), sealed }));
  }

  function tell(letters: Chunk[], when: (letter: Chunk) => boolean = () => true): void {
    for (const letter of letters) {
      const message = isOpen && when(letter) && assembler.open(letter);
      if (message) onMessage(message);
    }
  }

  /** A replica's last letters come before the news that it has gone, and its first after that of its coming. */
  async function catchUp(earlier: Chunk[] = []): Promise<void> {
    const before = others;
    await readPresent();
    const letters = [...earlier, ...(await readLetters())];
    tell(letters, ({ other }) => !others.has(other));
    if (isOpen) onPresent(others);
    tell(letters, ({ other }) => others.has(other));
    assembler.keepOnly(others);
    const hasOneGone = [...before.keys()].some((other) => !others.has(other));
    if (hasOneGone || looks++ % 20 === 0) await connection.query(SWEEP);
  }

  const look = shared(catchUp);
  const read = shared(async () => {
    const letters = await readLetters();
    if (letters.every(({ other }) => others.has(other))) tell(letters);
    else await catchUp(letters);
  });
  // A batch at a time, so that reading goes on while a large message leaves.
  const flush: () => Promise<void> = shared(async () => {
    await outbox.postBatch((letters) => {
      const values = [id, letters.map(({ other }) => other), letters.map(({ sealed }) => sealed)];
      return connection.query({ name: 'post', text: POST, values });
    });
    if (!outbox.isEmpty) flush().catch(() => {});
  });

  // Letters for an earlier line are stale.
  await connection
    .query(`select pg_advisory_lock(${PRESENCE}, ${id}); delete from "replicaMessages" where "recipient" = ${id};
      notify gatehouse_joined`)
    .catch(lose);
  isOpen = true;

  return {
    poll: look,
    post(message) {
      if (connection.fault) return Promise.reject(connection.fault);
      flush().catch(() => {});
      return outbox.add(message);
    },
    async close() {
      isOpen = false;
      await within(clock, FLUSH_ON_CLOSE_MS, queue);
      connection.cut(new Error('this replica has left'));
    },
  };
}
