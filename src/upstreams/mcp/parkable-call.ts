// One call to a legacy server, which is parked while its client answers a question.
import { ERROR } from '../../mcp/protocol.js';
import type { QuestionFault } from '../../mcp/questions.js';
import { type RawJSON, readString } from '../../mcp/raw-json.js';
import { splitObject } from '../../mcp/scan-json.js';
import type { Clock } from '../../platform/clock.js';
import { createID } from '../../platform/secrets.js';
import { type Call, transportFailure } from '../upstream.js';
import type { Outcome, Peer } from './peer.js';

export interface Question {
  /** The server's id for it. This is undefined for a URL that the server named in an error, and awaits no answer to. */
  readonly id: RawJSON | undefined;
  readonly method: string;
  readonly params: RawJSON | undefined;
}

export interface CallHost {
  readonly peer: Peer;
  readonly clock: Clock;
  /** Sends the call's request, and returns its id. */
  send(entry: ParkableCall): number;
  /** Takes the answer that the client has given to `roots/list`. */
  onRoots(answer: RawJSON): void;
  park(token: string, entry: ParkableCall): void;
  unpark(token: string): void;
}

/** Questions that a server asks together arrive one by one, and belong in one round. */
const GATHER_MS = 10;

/**
 * One call to a legacy server, across the rounds of its client. When the server asks something, the round
 * ends as `input_required` while the server's call runs on, and the retry picks that call up again.
 */
export class ParkableCall {
  /** The call as its latest round sent it. */
  call: Call;
  /** A question of the server's that this client could not be asked. */
  refused: QuestionFault | undefined;
  readonly #host: CallHost;
  readonly #questions = new Set<Question>();
  #id: number | undefined;
  #asked:
    | { readonly questions: ReadonlyMap<string, Question>; readonly token: string; withdraw(): void }
    | undefined;
  #askedCount = 0;
  #endRound: ((outcome: Outcome) => void) | undefined;
  #outcome: Outcome | undefined;

  constructor(host: CallHost, call: Call) {
    this.#host = host;
    this.call = call;
  }

  runRound(call: Call): Promise<Outcome> {
    this.call = call;
    return new Promise((resolve) => {
      this.#endRound = resolve;
      this.#takeAnswers();
      this.#advance();
      call.request.cancellation.onCancel((reason) => this.cancel(reason));
    });
  }

  ask(question: Question): void {
    this.#questions.add(question);
    if (this.#questions.size === 1) this.#host.clock.after(GATHER_MS, () => this.#advance());
  }

  get waitingQuestions(): number {
    return this.#questions.size;
  }

  /** Whether its client has questions to answer before it can be asked another. */
  get isParked(): boolean {
    return this.#asked !== undefined && this.#questions.size > 0;
  }

  /** The server has cancelled one of its requests, which may be this call's. */
  withdraw(id: RawJSON): void {
    for (const question of this.#questions) if (question.id === id) this.#questions.delete(question);
    const asked = [...(this.#asked?.questions.values() ?? [])];
    if (!asked.some((question) => this.#questions.has(question))) this.#asked?.withdraw();
  }

  /** The server has ended the request, and wants it sent anew once these URLs have been visited. */
  askThenResend(questions: readonly Question[]): void {
    this.#id = undefined;
    for (const question of questions) this.#questions.add(question);
    this.#advance();
  }

  finish(outcome: Outcome): void {
    this.#outcome ??= outcome;
    for (const { id } of this.#questions) {
      if (id !== undefined)
        this.#host.peer.refuse(id, ERROR.internal, 'The call that this belongs to has ended.');
    }
    this.#questions.clear();
    this.#asked?.withdraw();
    this.#advance();
  }

  cancel(reason: string): void {
    if (this.#asked) this.#host.unpark(this.#asked.token);
    if (this.#id !== undefined) this.#host.peer.cancel(this.#id, reason);
    this.finish({ kind: 'cancelled' });
  }

  /** A question that the retry leaves unanswered is put again. */
  #takeAnswers(): void {
    const asked = this.#asked;
    this.#asked = undefined;
    if (!asked) return;
    // Whoever carried the earlier round has nothing more to wait for.
    asked.withdraw();
    const { params, inputErrors } = this.call.request;
    const results = splitObject(params.get('inputResponses') ?? '{}');
    for (const [key, question] of asked.questions) {
      const answer = results.get(key) ?? inputErrors?.get(key);
      if (answer === undefined || !this.#questions.delete(question)) continue;
      if (question.method === 'roots/list') this.#host.onRoots(answer);
      if (question.id !== undefined) {
        this.#host.peer.respond(question.id, results.has(key) ? 'result' : 'error', answer);
      } else if (readString(splitObject(answer).get('action')) !== 'accept') {
        this.finish(
          transportFailure(
            'declined',
            'the server needs the user to visit a URL first, and the user did not agree',
          ),
        );
      }
    }
  }

  #advance(): void {
    const endRound = this.#endRound;
    if (!endRound) return;
    if (this.#outcome || this.#questions.size > 0) {
      this.#endRound = undefined;
      endRound(this.#outcome ?? this.#park());
    } else {
      this.#id ??= this.#host.send(this);
    }
  }

  #park(): Outcome {
    const questions = new Map(
      [...this.#questions].map((question) => [`question_${++this.#askedCount}`, question]),
    );
    const parked = createID(16);
    const withdrawn = new Promise<void>((withdraw) => {
      this.#asked = { questions, token: parked, withdraw };
    });
    this.#host.park(parked, this);
    const requests = [...questions].map(
      ([key, { method, params }]) =>
        `"${key}":{"method":${JSON.stringify(method)},"params":${params ?? '{}'}}`,
    );
    return {
      kind: 'input_required',
      result: new Map([['inputRequests', `{${requests}}`]]),
      parked,
      withdrawn,
    };
  }
}
