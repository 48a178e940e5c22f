import { randomInt } from 'node:crypto';
import type { Clock, Timer } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import type { Sealer } from '../../store/keyring.js';
import { UNREACHABLE } from '../../store/outage.js';
import type { Message } from './letters.js';
import { type Line, openLine } from './line.js';
import type { Replicas } from './replicas.js';

export interface ReplicaOptions {
  readonly url: string;
  readonly sealer: Sealer;
  readonly clock: Clock;
  readonly output: Output;
}

const LOOK_MS = 500;
const REDIAL_MS = 250;

/** Makes this process one of the database's replicas, and again after each loss of the connection. */
export async function joinReplicas(options: ReplicaOptions): Promise<Replicas & { leave(): Promise<void> }> {
  const { url, sealer, clock, output } = options;
  const id = String(randomInt(1, 2 ** 31));
  const watchers = new Set<(id: string, isPresent: boolean) => void>();
  const receivers = new Set<{ subject: string; listener: (body: string, from: string) => void }>();
  /** Each with the database's name for its current connection. */
  let others = new Map<string, string>();
  let line: Line | undefined;
  let redial: Timer | undefined;
  let hasLeft = false;

  function guard(listener: () => void): void {
    try {
      listener();
    } catch (error) {
      output.warn(`a message from another replica failed: ${messageOf(error)}`);
    }
  }

  function see(present: Map<string, string>): void {
    const before = others;
    others = new Map([...before].filter(([other, connection]) => present.get(other) === connection));
    const gone = [...before.keys()].filter((other) => !others.has(other));
    const come = [...present.keys()].filter((other) => !others.has(other));
    for (const other of gone) for (const watcher of [...watchers]) guard(() => watcher(other, false));
    others = present;
    for (const other of come) for (const watcher of [...watchers]) guard(() => watcher(other, true));
  }

  function onMessage({ other: from, subject, body }: Message): void {
    for (const receiver of [...receivers])
      if (receiver.subject === subject) guard(() => receiver.listener(body, from));
  }

  async function dial(): Promise<void> {
    const opened = await openLine({ url, id, sealer, clock, onPresent: see, onMessage, onLost });
    if (hasLeft) return opened.close();
    line = opened;
    await opened.look();
  }

  function onLost(): void {
    line = undefined;
    see(new Map());
    redial?.stop();
    if (!hasLeft) redial = clock.after(REDIAL_MS, () => void dial().catch(onLost));
  }

  function requireLine(): Line {
    if (!line) throw Object.assign(new Error('the database is out of reach'), { code: UNREACHABLE });
    return line;
  }

  await dial().catch(async (error) => {
    hasLeft = true;
    redial?.stop();
    await line?.close();
    throw error;
  });
  const looker = clock.every(LOOK_MS, () => void line?.look().catch(() => {}));
  return {
    id,
    list: () => [...others.keys()],
    async isPresent(other) {
      await requireLine().look();
      return other === id || others.has(other);
    },
    watch(listener) {
      watchers.add(listener);
      return () => void watchers.delete(listener);
    },
    send: async (other, subject, body, lane, isWanted) =>
      requireLine().post({ other, subject, body, lane, isWanted }),
    receive(subject, listener) {
      const receiver = { subject, listener };
      receivers.add(receiver);
      return () => void receivers.delete(receiver);
    },
    async leave() {
      hasLeft = true;
      looker.stop();
      redial?.stop();
      await line?.close();
    },
  };
}
