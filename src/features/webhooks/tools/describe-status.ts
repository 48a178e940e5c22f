import { match } from 'ts-pattern';
import type { HeaderList, Policy, WebhookEvent } from '../model.js';
import { findProvider, joinHeaders } from './read-headers.js';

const TOLERANCE_MS = 300_000;
const ELEVENLABS_TOLERANCE_MS = 1_800_000;

/** `answered 200`, or text that starts `pending:`, `failed:` or `skipped:`. */
export function describeStatus(event: WebhookEvent, policy: Policy | undefined, now: number): string {
  const status = match(event.state)
    .with('answered', () => `answered ${event.responseStatus}`)
    .with('failed', () => `failed: ${event.error ?? 'the handler gave no answer'}`)
    .with('skipped', () => 'skipped: it will not be delivered')
    .with('pending', () => `pending: ${explainPending(event, policy)}`)
    .exhaustive();
  const lateness = event.state === 'skipped' ? undefined : describeLateness(event, now);
  return lateness === undefined ? status : `${status} (${lateness})`;
}

function explainPending(
  { heldSince, responseStatus, error, attempts }: WebhookEvent,
  policy: Policy | undefined,
): string {
  if (heldSince === null) return error ?? 'waiting for delivery or for the answer';
  const cause = responseStatus ? `was answered ${responseStatus}` : `failed (${error})`;
  const limit = policy === 'retry_until_2xx' ? 'until a 2xx or skip_event' : 'for up to 5 minutes in all';
  return `held, since attempt ${attempts} ${cause}. It is tried again ${limit}, and later events of its key wait`;
}

function describeLateness(
  { request, state, receivedAt, deliveredAt }: WebhookEvent,
  now: number,
): string | undefined {
  const provider = findProvider(request.headers);
  // Theirs hold no time.
  if (provider === 'github' || provider === 'vapi') return undefined;
  const signedAt = findSigningTime(request.headers);
  const age = (state === 'pending' ? now : (deliveredAt ?? receivedAt)) - (signedAt ?? receivedAt);
  if (age <= (provider === 'elevenlabs' ? ELEVENLABS_TOLERANCE_MS : TOLERANCE_MS)) return undefined;
  const [origin, signature] = signedAt === undefined ? ['received', 'any'] : ['signed', 'its'];
  return `late: ${Math.floor(age / 60_000)} min after it was ${origin}, so ${signature} signature may have expired; a replay with provider signs it afresh`;
}

/** A replay that was not signed afresh is as old as its original. */
function findSigningTime(headers: HeaderList): number | undefined {
  const joined = joinHeaders(headers);
  const signature = joined.get('stripe-signature') ?? joined.get('elevenlabs-signature') ?? '';
  const seconds = /(?:^|,)t=(\d+)/.exec(signature)?.[1] ?? joined.get('webhook-timestamp') ?? '';
  return /^\d{1,11}$/.test(seconds) ? Number(seconds) * 1000 : undefined;
}
