// This module sends a request to another replica and waits for its reply.
import { type Clock, within } from '../../platform/clock.js';
import { Mailbox } from './mailbox.js';
import type { Replicas } from './replicas.js';

interface RpcOptions<Request, Reply> {
  readonly replicas: Replicas;
  readonly clock: Clock;
  /** One word that no other mailbox has. */
  readonly subject: string;
  /** Answers another replica's question. */
  handle(question: Request): Reply | Promise<Reply>;
}

/** Requests and replies are JSON. A reply is undefined if its replica failed, went or took too long. */
export interface Rpc<Request, Reply> {
  /** Rejects if the question may not have been sent. */
  call(to: string, question: Request, timeoutMs?: number): Promise<Reply | undefined>;
  /** Resolves to the reply of each other replica, by its id. */
  callAll(question: Request, timeoutMs?: number): Promise<Map<string, Reply | undefined>>;
  stop(): void;
}

type Message<Request, Reply> = { serial: number; question: Request } | { serial: number; reply?: Reply };

const TIMEOUT_MS = 2000;

export function openRpc<Request, Reply>(options: RpcOptions<Request, Reply>): Rpc<Request, Reply> {
  const { replicas, clock, subject } = options;
  const mailbox = new Mailbox<Message<Request, Reply>>(replicas, subject);
  const waiting = new Map<number, { to: string; resolve(reply: Reply | undefined): void }>();
  let lastSerial = 0;

  async function serve(from: string, serial: number, question: Request): Promise<void> {
    try {
      await mailbox.post(from, { serial, reply: await options.handle(question) });
    } catch {
      // If this is lost too, the caller sees this replica go.
      await mailbox.send(from, { serial });
    }
  }

  const stops = [
    mailbox.receive((message, from) => {
      if ('question' in message) return void serve(from, message.serial, message.question);
      const pending = waiting.get(message.serial);
      if (pending?.to === from) pending.resolve(message.reply);
    }),
    replicas.watch((id, isPresent) => {
      for (const { to, resolve } of waiting.values()) if (to === id && !isPresent) resolve(undefined);
    }),
  ];

  async function call(to: string, question: Request, timeoutMs = TIMEOUT_MS): Promise<Reply | undefined> {
    const serial = ++lastSerial;
    const replied = new Promise<Reply | undefined>((resolve) => waiting.set(serial, { to, resolve }));
    try {
      // The send has no timeout, since a client's message counts against a limit only while its request lasts.
      await mailbox.post(to, { serial, question });
      return await within(clock, timeoutMs, replied);
    } finally {
      waiting.delete(serial);
    }
  }

  return {
    call,
    async callAll(question, timeoutMs) {
      const replies = replicas.list().map(async (to) => [to, await call(to, question, timeoutMs)] as const);
      return new Map(await Promise.all(replies));
    },
    stop() {
      for (const stop of stops) stop();
      for (const { resolve } of waiting.values()) resolve(undefined);
    },
  };
}
