// A token answer is stored until it has been sent, so that a crash in between does not cost a client its grant.

import { describeOutage } from '../../store/outage.js';
import type { Database } from '../../store/store.js';
import type { Tokens } from '../better-auth/api.js';
import type { Services } from '../services.js';

export interface TokenAnswer {
  readonly tokens: Tokens;
  /** Call this once the answer has left the process. */
  onSent(): Promise<void>;
}

export interface TokenRequest {
  readonly grantID: string;
  /** This is the hash of the code or refresh token that was spent. */
  readonly requestHash: string;
}

const SEND_MS = 1000;
const RETRY_MS = 100;

/**
 * Keeps an answer from its commit until it is sent. If the process dies in between, the client still has only
 * what it spent, and its retry must not be taken for theft. The grant's next answer replaces this one.
 */
export async function saveUnsentAnswer(
  db: Database,
  services: Services,
  request: TokenRequest,
  tokens: Tokens,
): Promise<TokenAnswer> {
  const { grantID, requestHash } = request;
  const values = { requestHash, runId: services.runID, answer: sealAnswer(services, tokens) };
  await db
    .insertInto('unsentAnswers')
    .values({ grantId: grantID, ...values })
    .onConflict((conflict) => conflict.column('grantId').doUpdateSet(values))
    .execute();
  const answer = toAnswer(services, request, tokens);
  if (services.store.dialect === 'sqlite') return answer;
  const keep = disownUnlessSent(services, grantID, values.answer);
  return {
    tokens,
    onSent() {
      keep();
      return answer.onSent();
    },
  };
}

/**
 * A database server can commit and be lost before it says so. The client then gets an error from a process that
 * lives on, so the answer is marked as that of no run. Returns the way to stop.
 */
function disownUnlessSent({ store, clock }: Services, grantID: string, sealed: string): () => void {
  const update = store.db
    .updateTable('unsentAnswers')
    .set({ runId: '' })
    .where('grantId', '=', grantID)
    .where('answer', '=', sealed);
  function disown(): void {
    update.execute().catch((error) => {
      if (describeOutage(error)) timer = clock.after(RETRY_MS, disown);
    });
  }
  let timer = clock.after(SEND_MS, disown);
  return () => timer.stop();
}

/** Once any answer to a request is out, none is owed, even if the first never left. */
export function toAnswer(
  services: Services,
  { grantID, requestHash }: TokenRequest,
  tokens: Tokens,
): TokenAnswer {
  const forget = services.store.db
    .deleteFrom('unsentAnswers')
    .where('grantId', '=', grantID)
    .where('requestHash', '=', requestHash);
  return { tokens, onSent: async () => void (await forget.execute()) };
}

/** Only the answer of a run that has ended counts: while that process lives, a repeat is a reuse. */
export async function findUnsentAnswer(
  services: Services,
  { grantID, requestHash }: TokenRequest,
): Promise<Tokens | undefined> {
  const row = await services.store.db
    .selectFrom('unsentAnswers')
    .select(['answer', 'runId'])
    .where('grantId', '=', grantID)
    .where('requestHash', '=', requestHash)
    .where('runId', '!=', services.runID)
    .executeTakeFirst();
  if (!row || (await services.presence.isPresent(row.runId))) return undefined;
  return openAnswer(services, row.answer);
}

export function sealAnswer({ keyring, clock }: Services, tokens: Tokens): string {
  return keyring.sealer('refresh-answer').seal(JSON.stringify({ tokens, issuedAt: clock.now() }));
}

/** A client counts `expires_in` from the answer's arrival, so the time already gone is taken off. */
export function openAnswer({ keyring, clock }: Services, sealed: string): Tokens | undefined {
  const text = keyring.sealer('refresh-answer').open(sealed);
  if (text === undefined) return undefined;
  const { tokens, issuedAt }: { tokens: Tokens; issuedAt: number } = JSON.parse(text);
  const secondsGone = Math.floor((clock.now() - issuedAt) / 1000);
  return { ...tokens, expires_in: Math.max(0, tokens.expires_in - secondsGone) };
}
