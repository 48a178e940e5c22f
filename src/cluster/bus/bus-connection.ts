// This is the database connection on which a replica holds its presence lock, and writes and reads its messages.
import { type Clock, systemClock, within } from '../../platform/clock.js';
import { SerialQueue } from '../../platform/serial-queue.js';
import type { Sealer } from '../../store/keyring.js';
import { Connection, TICK_MS } from '../../store/postgres/connection.js';
import { FROM_PRESENT_REPLICAS, PRESENCE } from '../../store/presence.js';
import { type Chunk, ChunkAssembler, type Message, Outbox, type OutgoingMessage } from './chunks.js';

interface BusConnectionOptions {
  readonly url: string;
  readonly id: string;
  readonly sealer: Sealer;
  readonly clock: Clock;
  onPresent(others: Map<string, string>): void;
  onMessage(message: Message): void;
  /** This is called once, unless the connection is closed on purpose. */
  onLost(): void;
}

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
  let polls = 0;
  const queue = new SerialQueue();

  const connection = new Connection({
    url,
    setup: `set idle_session_timeout = ${ABSENCE_MS}; set synchronous_commit = off; set lock_timeout = 2000;
      listen gatehouse_${id}; listen gatehouse_joined`,
    silenceMs: SILENCE_MS,
    onNotification(channel) {
      if (isOpen) (channel === 'gatehouse_joined' ? poll : read)().catch(() => {});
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

  // Any fault ends the connection, because a chunk may have gone with it and the others have to learn of that.
  function fail(error: unknown): never {
    connection.cut(error);
    throw connection.fault;
  }

  const coalesce = (step: () => Promise<void>) => queue.coalesce(() => step().catch(fail));

  async function readPresent(): Promise<void> {
    const { rows } = await connection.query({ name: 'present', text: PRESENT });
    others = new Map(rows.map((row) => [String(row.id), String(row.pid)]));
    others.delete(id);
  }

  async function readChunks(): Promise<Chunk[]> {
    const { rows } = await connection.query({ name: 'read', text: READ, values: [id] });
    return rows.map(({ sender, sealed }) => ({ other: String(sender), sealed }));
  }

  function deliver(chunks: Chunk[], when: (chunk: Chunk) => boolean = () => true): void {
    for (const chunk of chunks) {
      const message = isOpen && when(chunk) && assembler.open(chunk);
      if (message) onMessage(message);
    }
  }

  /** A replica's last messages are delivered before it is reported gone, and its first after it is reported present. */
  async function catchUp(earlier: Chunk[] = []): Promise<void> {
    const before = others;
    await readPresent();
    const chunks = [...earlier, ...(await readChunks())];
    deliver(chunks, ({ other }) => !others.has(other));
    if (isOpen) onPresent(others);
    deliver(chunks, ({ other }) => others.has(other));
    assembler.keepOnly(others);
    const hasOneGone = [...before.keys()].some((other) => !others.has(other));
    if (hasOneGone || polls++ % 20 === 0) await connection.query(SWEEP);
  }

  const poll = coalesce(catchUp);
  const read = coalesce(async () => {
    const chunks = await readChunks();
    if (chunks.every(({ other }) => others.has(other))) deliver(chunks);
    else await catchUp(chunks);
  });
  // One batch is written at a time, so that reading goes on while a large message leaves.
  const flush: () => Promise<void> = coalesce(async () => {
    await outbox.postBatch((chunks) => {
      const values = [id, chunks.map(({ other }) => other), chunks.map(({ sealed }) => sealed)];
      return connection.query({ name: 'post', text: POST, values });
    });
    if (!outbox.isEmpty) flush().catch(() => {});
  });

  // Chunks that were meant for an earlier connection are stale.
  await connection
    .query(`select pg_advisory_lock(${PRESENCE}, ${id}); delete from "replicaMessages" where "recipient" = ${id};
      notify gatehouse_joined`)
    .catch(fail);
  isOpen = true;

  return {
    poll,
    post(message) {
      if (connection.fault) return Promise.reject(connection.fault);
      flush().catch(() => {});
      return outbox.add(message);
    },
    async close() {
      isOpen = false;
      await within(clock, FLUSH_ON_CLOSE_MS, queue.idle());
      connection.cut(new Error('this replica has left'));
    },
  };
}
