// A load balancer may send a client's cancellation or answer to any replica. This module routes it to the right one.
import {
  createLocalMessageRouter,
  type LocalState,
  type MessageRouter,
} from '../../endpoint/message-router.js';
import { OpenQuestions } from '../../endpoint/open-questions.js';
import type { Caller } from '../../endpoint/sessions.js';
import { type RawJSON, type ReadonlyMembers, readString } from '../../mcp/raw-json.js';
import type { ClusterContext } from '../bus/replicas.js';
import { openRpc, type Rpc } from '../bus/rpc.js';
import { keyOf, type SessionKey } from './session-settings.js';

type RoutedMessage = SessionKey &
  (
    | { readonly kind: 'find'; readonly id: RawJSON }
    | { readonly kind: 'cancel'; readonly id: RawJSON; readonly serial: number; readonly reason: string }
    | { readonly kind: 'answer'; readonly envelope: [string, RawJSON][] }
    | { readonly kind: 'notice'; readonly message: string }
  );

export class SharedMessageRouter implements MessageRouter {
  readonly questions: OpenQuestions;
  readonly #context: ClusterContext & LocalState;
  readonly #local: MessageRouter;
  /** A reply has the serials of the calls that were looked for. */
  readonly #rpc: Rpc<RoutedMessage, number[]>;

  constructor(context: ClusterContext & LocalState) {
    const { replicas, clock } = context;
    // With this replica's id in a question's id, any other replica knows where the answer belongs.
    this.questions = new OpenQuestions(`${replicas.id}-`);
    this.#context = context;
    this.#local = createLocalMessageRouter(context, this.questions);
    this.#rpc = openRpc({
      replicas,
      clock,
      subject: 'stray',
      handle: (message: RoutedMessage) => this.#receive(message),
    });
  }

  async answer(caller: Caller, envelope: ReadonlyMembers): Promise<void> {
    const { replicas } = this.#context;
    await this.#local.answer(caller, envelope);
    const asker = /^(\d+)-/.exec(readString(envelope.get('id')) ?? '')?.[1];
    if (asker === undefined || asker === replicas.id) return;
    if (!replicas.list().includes(asker) && !(await replicas.isPresent(asker))) return;
    const key = { grantID: caller.grant.id, sessionID: undefined };
    await this.#rpc.call(asker, { ...key, kind: 'answer', envelope: [...envelope] });
  }

  /** Cancels the call only if it is the one match on all replicas. */
  async cancel(caller: Caller, id: RawJSON, reason: string): Promise<void> {
    const key = keyOf(caller);
    const own = this.#context.openCalls.find(key.grantID, key.sessionID, id);
    const replies = [...(await this.#rpc.callAll({ ...key, kind: 'find', id }))];
    // Clients without a session share their ids, so a silent replica may well have the call that was meant.
    if (!caller.session && replies.some(([, serials]) => !serials)) return;
    const others = replies.flatMap(([replica, serials = []]) =>
      serials.map((serial) => ({ replica, serial })),
    );
    if (own.length + others.length !== 1) return;
    own[0]?.cancellation.cancel(reason);
    for (const { replica, serial } of others)
      await this.#rpc.call(replica, { ...key, kind: 'cancel', id, serial, reason });
  }

  notify(caller: Caller, message: string): void {
    this.#local.notify(caller, message);
    this.#rpc.callAll({ ...keyOf(caller), kind: 'notice', message }).catch(() => {});
  }

  async #receive(routed: RoutedMessage): Promise<number[]> {
    const { openCalls, sessionStates } = this.#context;
    const { grantID, sessionID } = routed;
    const calls = 'id' in routed ? openCalls.find(grantID, sessionID, routed.id) : [];
    if (routed.kind === 'cancel')
      calls.find(({ serial }) => serial === routed.serial)?.cancellation.cancel(routed.reason);
    if (routed.kind === 'answer') this.questions.answer(grantID, new Map(routed.envelope));
    if (routed.kind === 'notice') sessionStates.peek(grantID, sessionID)?.send(routed.message);
    return calls.map(({ serial }) => serial);
  }
}
