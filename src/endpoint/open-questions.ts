// These are the questions that legacy clients have been sent and have not answered yet, by the id that we gave each.
import type { RawJSON, ReadonlyMembers } from '../mcp/raw-json.js';
import { createID } from '../platform/secrets.js';

export class OpenQuestions {
  readonly #waiting = new Map<RawJSON, { grantID: string; answer(envelope: ReadonlyMembers): void }>();
  readonly #prefix: string;

  /** Every question's id starts with `prefix`, so that a router can tell where its answer belongs. */
  constructor(prefix = '') {
    this.#prefix = prefix;
  }

  open(grantID: string, answer: (envelope: ReadonlyMembers) => void): RawJSON {
    const id = `"${this.#prefix}${createID(12)}"`;
    this.#waiting.set(id, { grantID, answer });
    return id;
  }

  answer(grantID: string, envelope: ReadonlyMembers): void {
    const id = envelope.get('id') ?? '';
    const question = this.#waiting.get(id);
    if (question?.grantID === grantID && this.close(id)) question.answer(envelope);
  }

  /** Returns false if the question had been answered. */
  close(id: RawJSON): boolean {
    return this.#waiting.delete(id);
  }
}
