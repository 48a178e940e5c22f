import pg from 'pg';
import { type Clock, within } from '../../platform/clock.js';
import { PRESENCE } from '../presence.js';

/** `other` is the recipient of one that is posted, and the sender of one that is read. */
export interface Letter {
  readonly other: string;
  readonly sealed: string;
}

export interface LineOptions {
  readonly url: string;
  readonly id: string;
  readonly clock: Clock;
  onPresent(others: Map<string, string>): void;
  onLetter(letter: Letter): void;
  /** Called once, unless the line is closed on purpose. */
  onLost(): void;
}

/** One connection, on which a replica holds the lock that says it is present, and posts and reads its letters. */
export interface Line {
  /** Reads who else is present. */
  look(): Promise<void>;
  post(letter: Letter): Promise<void>;
  close(): Promise<void>;
}

const SILENCE_MS = 15_000;
const BATCH_CHARACTERS = 8 * 2 ** 20;
const LAST_LETTERS_MS = 1000;

const PRESENT = `select objid::int8::int4 as id, pid from pg_locks
  where locktype = 'advisory' and classid = ${PRESENCE} and objsubid = 2 and granted
    and database = (select oid from pg_database where datname = current_database())`;

const POST = `with posted as (
    insert into "replicaMessages" ("sender", "recipient", "sealed")
    select $1, * from unnest($2::int4[], $3::text[]) returning "recipient")
  select pg_notify('gatehouse_' || "recipient", '') from posted group by "recipient"`;

const READ = `with read as (delete from "replicaMessages" where "recipient" = $1 returning *)
  select "sender", "sealed" from read order by "id"`;

const SWEEP = `delete from "replicaMessages" where "recipient" not in (select id from (${PRESENT}) present)`;

export async function openLine({ url, id, clock, onPresent, onLetter, onLost }: LineOptions): Promise<Line> {
  const client = new pg.Client({
    connectionString: url,
    fallback_application_name: 'gatehouse',
    connectionTimeoutMillis: 3000,
    query_timeout: SILENCE_MS,
  });
  const outbox: Letter[] = [];
  let isOpen = false;
  let others = new Map<string, string>();
  let looks = 0;
  let queue: Promise<unknown> = Promise.resolve();

  // Any fault ends the line, because a letter may have gone with it and the others have to learn of that.
  function lose(): void {
    if (!isOpen) return;
    isOpen = false;
    client.connection.stream.destroy();
    onLost();
  }

  /** Runs one step at a time. Callers that ask for a step which has not begun share it. */
  function shared(step: () => Promise<void>): () => Promise<void> {
    let next: Promise<void> | undefined;
    return () => {
      next ??= queue.then(() => {
        next = undefined;
        return step();
      });
      queue = Promise.all([queue, next.catch(lose)]);
      return next;
    };
  }

  async function readPresent(): Promise<void> {
    const { rows } = await client.query<{ id: number; pid: number }>({ name: 'present', text: PRESENT });
    others = new Map(rows.map((row) => [String(row.id), String(row.pid)]));
    others.delete(id);
  }

  async function readLetters(): Promise<Letter[]> {
    const { rows } = await client.query({ name: 'read', text: READ, values: [id] });
    return rows.map(({ sender, sealed }) => ({ other: String(sender), sealed }));
  }

  function tell(letters: Letter[], when: (letter: Letter) => boolean = () => true): void {
    for (const letter of letters) if (isOpen && when(letter)) onLetter(letter);
  }

  /** A replica's last letters come before the news that it has gone, and its first after that of its coming. */
  async function catchUp(earlier: Letter[] = []): Promise<void> {
    const before = others;
    await readPresent();
    const letters = [...earlier, ...(await readLetters())];
    tell(letters, ({ other }) => !others.has(other));
    if (isOpen) onPresent(others);
    tell(letters, ({ other }) => others.has(other));
    const hasOneGone = [...before.keys()].some((other) => !others.has(other));
    if (hasOneGone || looks++ % 20 === 0) await client.query(SWEEP);
  }

  const look = shared(catchUp);
  const read = shared(async () => {
    const letters = await readLetters();
    if (letters.every(({ other }) => others.has(other))) tell(letters);
    else await catchUp(letters);
  });
  const flush = shared(async () => {
    for (const letters = outbox.splice(0); letters.length > 0; ) {
      let size = 0;
      const fitting = letters.findIndex(({ sealed }) => {
        size += sealed.length;
        return size > BATCH_CHARACTERS;
      });
      const batch = letters.splice(0, fitting < 0 ? letters.length : fitting + 1);
      const values = [id, batch.map(({ other }) => other), batch.map(({ sealed }) => sealed)];
      await client.query({ name: 'post', text: POST, values });
    }
  });

  client.on('error', lose).on('end', lose);
  client.on('notification', ({ channel }) => {
    if (isOpen) (channel === 'gatehouse_joined' ? look : read)().catch(() => {});
  });
  try {
    await client.connect();
    // The timeout frees the lock of a replica whose machine is gone. Letters for an earlier line are stale.
    await client.query(`set idle_session_timeout = ${SILENCE_MS}; set synchronous_commit = off;
      set lock_timeout = 2000; listen gatehouse_${id}; listen gatehouse_joined;
      select pg_advisory_lock(${PRESENCE}, ${id}); delete from "replicaMessages" where "recipient" = ${id};
      notify gatehouse_joined`);
  } catch (error) {
    client.connection.stream.destroy();
    throw error;
  }
  isOpen = true;

  return {
    look,
    post(letter) {
      outbox.push(letter);
      return flush();
    },
    async close() {
      isOpen = false;
      await within(
        clock,
        LAST_LETTERS_MS,
        queue.then(() => client.end()),
      );
      client.connection.stream.destroy();
    },
  };
}
