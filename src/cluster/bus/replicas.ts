// This module makes the process one of a database's replicas. It tracks which others are present, and exchanges
// messages with them.

import { randomInt } from 'node:crypto';
import type { Clock, Timer } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import type { Sealer } from '../../store/keyring.js';
import { UNREACHABLE } from '../../store/outage.js';
import type { Presence } from '../../store/presence.js';
import type { Store } from '../../store/store.js';
import { type BusConnection, openBusConnection } from './bus-connection.js';
import type { Message } from './chunks.js';

/** The other `serve` processes on one PostgreSQL database. */
export interface Replicas extends Presence {
  /**
   * Tells of each replica that comes or goes, and returns the way to stop. Where a message may have been lost,
   * each side sees the other go and come again, so nobody waits for an answer that will not come.
   */
  watch(listener: (id: string, isPresent: boolean) => void): () => void;
  /**
   * A message is encrypted, delivered at most once, and deleted when it is read. Messages of one subject, which
   * is one word, and one lane keep their order. One that is no longer wanted when its turn comes is dropped. This
   * rejects if the message may not have been sent.
   */
  send(to: string, subject: string, body: string, lane?: number, isWanted?: () => boolean): Promise<void>;
  /** Returns the way to stop. A message that nobody listens for is dropped. */
  receive(subject: string, listener: (body: string, from: string) => void): () => void;
}

interface ReplicaOptions {
  readonly url: string;
  readonly sealer: Sealer;
  readonly clock: Clock;
  readonly output: Output;
}

const POLL_MS = 500;
const RECONNECT_MS = 250;

/** Makes this process one of the database's replicas, and again after each loss of the connection. */
export async function joinReplicas(options: ReplicaOptions): Promise<Replicas & { leave(): Promise<void> }> {
  const { url, sealer, clock, output } = options;
  const id = String(randomInt(1, 2 ** 31));
  const watchers = new Set<(id: string, isPresent: boolean) => void>();
  const receivers = new Set<{ subject: string; listener: (body: string, from: string) => void }>();
  /** This maps each replica to the database's name for its current connection. */
  let others = new Map<string, string>();
  let connection: BusConnection | undefined;
  let reconnect: Timer | undefined;
  let hasLeft = false;

  function guard(listener: () => void): void {
    try {
      listener();
    } catch (error) {
      output.warn(`a message from another replica failed: ${messageOf(error)}`);
    }
  }

  function setPresent(present: Map<string, string>): void {
    const before = others;
    others = new Map([...before].filter(([other, pid]) => present.get(other) === pid));
    const gone = [...before.keys()].filter((other) => !others.has(other));
    const arrived = [...present.keys()].filter((other) => !others.has(other));
    for (const other of gone) for (const watcher of [...watchers]) guard(() => watcher(other, false));
    others = present;
    for (const other of arrived) for (const watcher of [...watchers]) guard(() => watcher(other, true));
  }

  function onMessage({ other: from, subject, body }: Message): void {
    for (const receiver of [...receivers])
      if (receiver.subject === subject) guard(() => receiver.listener(body, from));
  }

  async function connect(): Promise<void> {
    const opened = await openBusConnection({
      url,
      id,
      sealer,
      clock,
      onPresent: setPresent,
      onMessage,
      onLost,
    });
    if (hasLeft) return opened.close();
    connection = opened;
    await opened.poll();
  }

  function onLost(): void {
    connection = undefined;
    setPresent(new Map());
    reconnect?.stop();
    if (!hasLeft) reconnect = clock.after(RECONNECT_MS, () => void connect().catch(onLost));
  }

  function requireConnection(): BusConnection {
    if (!connection) throw Object.assign(new Error('the database is out of reach'), { code: UNREACHABLE });
    return connection;
  }

  await connect().catch(async (error) => {
    hasLeft = true;
    reconnect?.stop();
    await connection?.close();
    throw error;
  });
  const poller = clock.every(POLL_MS, () => void connection?.poll().catch(() => {}));
  return {
    id,
    list: () => [...others.keys()],
    async isPresent(other) {
      await requireConnection().poll();
      return other === id || others.has(other);
    },
    watch(listener) {
      watchers.add(listener);
      return () => void watchers.delete(listener);
    },
    send: async (other, subject, body, lane, isWanted) =>
      requireConnection().post({ other, subject, body, lane, isWanted }),
    receive(subject, listener) {
      const receiver = { subject, listener };
      receivers.add(receiver);
      return () => void receivers.delete(receiver);
    },
    async leave() {
      hasLeft = true;
      poller.stop();
      reconnect?.stop();
      await connection?.close();
    },
  };
}

/** This is what the shared implementations in cluster/ are given. */
export interface ClusterContext {
  readonly replicas: Replicas;
  readonly store: Store;
  readonly clock: Clock;
}
