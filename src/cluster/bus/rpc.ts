// This module sends a request to another replica and waits for its reply.
import { type Clock, within } from '../../platform/clock.js';
import { Mailbox } from './mailbox.js';
import type { Replicas } from './replicas.js';

export interface RpcOptions<Question, Reply> {
  readonly replicas: Replicas;
  readonly clock: Clock;
  /** One word that no other mailbox has. */
  readonly subject: string;
  /** Answers another replica's question. */
  handle(question: Question): Reply | Promise<Reply>;
}

/** Questions between replicas, in JSON. A reply is undefined if its replica failed, went or took too long. */
export interface Rpc<Question, Reply> {
  /** Rejects if the question may not have been sent. */
  call(to: string, question: Question, patienceMs?: number): Promise<Reply | undefined>;
  /** The reply of each of the others, by its id. */
  callAll(question: Question, patienceMs?: number): Promise<Map<string, Reply | undefined>>;
  stop(): void;
}

type Message<Question, Reply> = { serial: number; question: Question } | { serial: number; reply?: Reply };

const TIMEOUT_MS = 2000;

export function openRpc<Question, Reply>(options: RpcOptions<Question, Reply>): Rpc<Question, Reply> {
  const { replicas, clock, subject } = options;
  const mailbox = new Mailbox<Message<Question, Reply>>(replicas, subject);
  const waiting = new Map<number, { to: string; resolve(reply: Reply | undefined): void }>();
  let lastSerial = 0;

  async function serve(from: string, serial: number, question: Question): Promise<void> {
    try {
      await mailbox.post(from, { serial, reply: await options.handle(question) });
    } catch {
      // If this is lost too, the asker sees this replica go.
      await mailbox.send(from, { serial });
    }
  }

  const stops = [
    mailbox.receive((message, from) => {
      if ('question' in message) return void serve(from, message.serial, message.question);
      const asked = waiting.get(message.serial);
      if (asked?.to === from) asked.resolve(message.reply);
    }),
    replicas.watch((id, isPresent) => {
      for (const { to, resolve } of waiting.values()) if (to === id && !isPresent) resolve(undefined);
    }),
  ];

  async function ask(to: string, question: Question, patienceMs = TIMEOUT_MS): Promise<Reply | undefined> {
    const serial = ++lastSerial;
    const replied = new Promise<Reply | undefined>((resolve) => waiting.set(serial, { to, resolve }));
    try {
      // However long it takes, since a client's message counts against a limit only while its request lasts.
      await mailbox.post(to, { serial, question });
      return await within(clock, patienceMs, replied);
    } finally {
      waiting.delete(serial);
    }
  }

  return {
    call: ask,
    async callAll(question, patienceMs) {
      const replies = replicas.list().map(async (to) => [to, await ask(to, question, patienceMs)] as const);
      return new Map(await Promise.all(replies));
    },
    stop() {
      for (const stop of stops) stop();
      for (const { resolve } of waiting.values()) resolve(undefined);
    },
  };
}
