// The JSON messages between `gatehouse forward` and the gateway. Both ends must have the same WIRE_VERSION.

import { z } from 'zod';
import { HEADER_NAME, HEADER_VALUE } from '../inbox/headers.js';
import { MAX_ANSWER_BYTES } from './delivery.js';

export const WIRE_VERSION = 3;
export const FORWARD_PATH = '/forward';
export const MAX_PORTS = 32;

/** The client takes 4001 as final, and waits long after 4002. */
export const CLOSE = {
  done: 1000,
  goingAway: 1001,
  tryAgain: 1013,
  revoked: 4001,
  narrowed: 4002,
  protocol: 4004,
} as const;

/** This fits an answer in base64, and its headers. */
export const MAX_FORWARDER_MESSAGE_BYTES = Math.ceil((MAX_ANSWER_BYTES * 4) / 3) + 256 * 1024;
/** An event of this size in base64 still fits the largest message that the client reads. */
export const MAX_EVENT_BYTES = 180 * 1024 * 1024;

const port = z.int().min(1).max(65_535);
const count = z.int().min(0);
const pid = z
  .int()
  .min(1)
  .max(2 ** 31 - 1);
const bytes = z.string().transform((text) => Buffer.from(text, 'base64'));
const headers = z.array(z.tuple([z.string().regex(HEADER_NAME), z.string().regex(HEADER_VALUE)]));
const attemptID = z.object({ eventID: z.string().max(64), attempts: count });
const latencyMs = z.int().transform((ms) => Math.min(Math.max(ms, 0), 2 ** 31 - 1));

const outcome = z.union([
  z.object({
    kind: z.literal('answered'),
    status: z.int().min(200).max(599),
    headers,
    body: bytes,
    isCut: z.boolean(),
    latencyMs,
  }),
  z.object({
    kind: z.enum(['unreachable', 'refused', 'broken', 'timeout']),
    error: z.string().transform((text) => text.slice(0, 500)),
    latencyMs,
  }),
]);

const portRequest = z.object({
  port,
  /** Absent after the first connection, so that a later one undoes no change and revives no deleted URL. */
  create: z
    .object({
      policy: z.enum(['any_answer', 'retry_until_2xx']).optional(),
      orderBy: z.string().optional(),
      label: z.string().optional(),
      replyMode: z.enum(['async', 'sync']).optional(),
      replyStatus: z.number().optional(),
      replyBody: z.string().nullable().optional(),
    })
    .optional(),
  lastTry: attemptID.optional(),
});

const fromForwarder = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('hello'),
    version: z.literal(WIRE_VERSION),
    id: z.string().min(16).max(64),
    host: z.string().max(255),
    pid,
    ports: z.array(portRequest).min(1).max(MAX_PORTS),
  }),
  z.object({ type: z.literal('outcome'), ask: count, outcome }),
  z.object({ type: z.literal('verdict'), ask: count, isSo: z.boolean() }),
  /** Asks to be let go once the deliveries in progress are stored. */
  z.object({ type: z.literal('leave') }),
]);

const delivery = attemptID.extend({
  eventType: z.string().nullable(),
  // Anything else could make a local proxy reach further than the port that the user named.
  method: z.enum(['POST', 'PUT', 'PATCH', 'DELETE', 'GET', 'HEAD', 'OPTIONS']),
  path: z.string().startsWith('/'),
  headers: z.array(z.tuple([z.string(), z.string()])),
  body: bytes,
});

const fromGateway = z.discriminatedUnion('type', [
  /** Trying again would not help. */
  z.object({ type: z.literal('refusal'), message: z.string() }),
  z.object({
    type: z.literal('attached'),
    port,
    url: z.string(),
    policy: z.string(),
    otherHolder: z.string().optional(),
  }),
  z.object({ type: z.literal('no-url'), port }),
  z.object({ type: z.literal('deliver'), port, ask: count, delivery }),
  z.object({ type: z.literal('is-listening'), port, ask: count }),
  z.object({ type: z.literal('has-ended'), port, ask: count, pid }),
]);

export type ForwarderMessage = z.output<typeof fromForwarder>;
export type GatewayMessage = z.output<typeof fromGateway>;
export type Hello = Extract<ForwarderMessage, { type: 'hello' }>;
export type PortRequest = z.output<typeof portRequest>;

export function readForwarderMessage(value: unknown): ForwarderMessage | undefined {
  return fromForwarder.safeParse(value).data;
}

export function readGatewayMessage(value: unknown): GatewayMessage | undefined {
  return fromGateway.safeParse(value).data;
}

/** The same message with its body fit for JSON. */
export function encodeBody<T extends { readonly body: Buffer }>(
  message: T,
): Omit<T, 'body'> & { body: string } {
  return { ...message, body: message.body.toString('base64') };
}
