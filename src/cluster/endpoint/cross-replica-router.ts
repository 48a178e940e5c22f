// A load balancer may send a client's cancellation or answer to any replica. This module routes it to the right one.
import { toGrant } from '../../access/grants/grant.js';
import { findGrant } from '../../access/grants/grant-store.js';
import type { RequestContext } from '../../endpoint/context.js';
import { type RawJSON, type ReadonlyMembers, readString } from '../../mcp/raw-json.js';
import { openRpc, type Rpc } from '../bus/rpc.js';
import type { SpreadContext } from './context.js';
import type { SessionKey } from './session-settings.js';

type RoutedMessage = SessionKey &
  (
    | { readonly kind: 'find'; readonly id: RawJSON }
    | { readonly kind: 'cancel'; readonly id: RawJSON; readonly serial: number; readonly reason: string }
    | { readonly kind: 'answer'; readonly envelope: [string, RawJSON][] }
    | { readonly kind: 'notice'; readonly message: string }
    | { readonly kind: 'roots' }
  );

/** Takes a client's message to the replica that has the call, the question or the stream that it is about. */
export class CrossReplicaRouter {
  readonly #context: SpreadContext;
  /** The reply has the serials of the calls that were looked for. */
  readonly #inquiries: Rpc<RoutedMessage, number[]>;

  constructor(context: SpreadContext) {
    const { replicas, clock } = context;
    this.#context = context;
    this.#inquiries = openRpc({
      replicas,
      clock,
      subject: 'stray',
      handle: (stray: RoutedMessage) => this.#take(stray),
    });
  }

  /** Cancels the call only if it is the one match on all replicas. */
  async cancel(exchange: RequestContext, id: RawJSON, reason: string): Promise<void> {
    const key = { grantID: exchange.grant.id, sessionID: exchange.session?.id };
    const own = this.#context.openCalls.find(key.grantID, key.sessionID, id);
    const replies = [...(await this.#inquiries.callAll({ ...key, kind: 'find', id }))];
    // Clients without a session share their ids, so a silent replica may well have the call that was meant.
    if (key.sessionID === undefined && replies.some(([, serials]) => !serials)) return;
    const others = replies.flatMap(([replica, serials = []]) =>
      serials.map((serial) => ({ replica, serial })),
    );
    if (own.length + others.length !== 1) return;
    own[0]?.cancellation.cancel(reason);
    for (const { replica, serial } of others)
      await this.#inquiries.call(replica, { ...key, kind: 'cancel', id, serial, reason });
  }

  /** A question's id starts with that of the replica which asked it. */
  async answer({ grant }: RequestContext, envelope: ReadonlyMembers): Promise<void> {
    const { replicas } = this.#context;
    const asker = /^(\d+)-/.exec(readString(envelope.get('id')) ?? '')?.[1];
    if (asker === undefined || asker === replicas.id) return;
    if (!replicas.list().includes(asker) && !(await replicas.isPresent(asker))) return;
    const key = { grantID: grant.id, sessionID: undefined };
    await this.#inquiries.call(asker, { ...key, kind: 'answer', envelope: [...envelope] });
  }

  async changeRoots({ grant }: RequestContext): Promise<void> {
    await this.#inquiries.callAll({ grantID: grant.id, sessionID: undefined, kind: 'roots' });
  }

  /** Sends a notification on the session's streams elsewhere. Like any without a stream, it may be lost. */
  notify({ grant, session }: RequestContext, message: string): void {
    const key = { grantID: grant.id, sessionID: session?.id };
    this.#inquiries.callAll({ ...key, kind: 'notice', message }).catch(() => {});
  }

  async #take(stray: RoutedMessage): Promise<number[]> {
    const { store, gateway, openCalls, openQuestions, sessionStates } = this.#context;
    const { grantID, sessionID } = stray;
    const calls = 'id' in stray ? openCalls.find(grantID, sessionID, stray.id) : [];
    if (stray.kind === 'cancel')
      calls.find(({ serial }) => serial === stray.serial)?.cancellation.cancel(stray.reason);
    if (stray.kind === 'answer') openQuestions.answer(grantID, new Map(stray.envelope));
    if (stray.kind === 'notice') sessionStates.peek(grantID, sessionID)?.send(stray.message);
    if (stray.kind === 'roots') {
      const row = await findGrant(store.db, grantID);
      if (row?.endedAt === null) gateway.onRootsChanged(toGrant(row));
    }
    return calls.map(({ serial }) => serial);
  }
}
