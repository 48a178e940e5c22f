// Approves a held call by a signature from the user's device.
import type { Grant } from '../../access/grants/grant.js';
import { tryCountChange } from '../../access/users/change-limit.js';
import { recordFolded } from '../../audit/folding.js';
import { findQuestionFault } from '../../mcp/questions.js';
import { isRecord, type RawJSON } from '../../mcp/raw-json.js';
import type { ClientProfile } from '../../mcp/request.js';
import { revealInvisible, showJSON } from '../../mcp/show-json.js';
import { quote } from '../../platform/text.js';
import type { GatewayContext } from '../context.js';
import { decideHeldCall, describeTool, readStoredName, showExtras } from './decisions.js';
import { isSignedBy, listDevices } from './devices.js';
import { type HeldCallRow, issueChallenge, takeChallenge } from './held-calls.js';

const METHOD = 'openai/elicitation/create';
const MODE = 'openai/userVerification';
const TITLE_BYTES = 256;
const DESCRIPTION_BYTES = 4096;

/** The question that asks a device to sign for this call, or undefined if the call cannot go that way. */
export async function buildVerification(
  { store: { db }, keyring, clock, maxMemberChanges }: GatewayContext,
  grant: Grant,
  client: ClientProfile,
  held: HeldCallRow,
  shown: RawJSON,
): Promise<{ question: object; challenge: string } | undefined> {
  if (!grant.verifyOnDevice || shown.length > DESCRIPTION_BYTES * 8) return undefined;
  if (findQuestionFault(METHOD, JSON.stringify({ mode: MODE }), client.capabilities)) return undefined;
  const call = revealInvisible(
    `${describeTool(readStoredName(held.tool), JSON.stringify)} on ${JSON.stringify(held.server)}`,
  );
  const extras = showExtras(keyring, held.extras);
  const description = `Run ${call} with:\n${showJSON(shown)}${extras ? `\nAlso sent:\n${showJSON(extras)}` : ''}`;
  // A person must never sign for something of which they saw a part.
  if (
    Buffer.byteLength(description) > DESCRIPTION_BYTES ||
    (await listDevices(db, grant.userID)).length === 0
  )
    return undefined;
  if (!(await tryCountChange(db, grant.userID, maxMemberChanges, clock.now()))) return undefined;

  const title =
    Buffer.byteLength(`Approve ${call}?`) <= TITLE_BYTES ? `Approve ${call}?` : 'Approve this call?';
  const challenge = await issueChallenge(db, held);
  return { challenge, question: { method: METHOD, params: { mode: MODE, title, description, challenge } } };
}

/** Decides the held call if the answer is a valid proof or the person's own refusal. Anything else is only audited. */
export async function judgeVerification(
  context: GatewayContext,
  grant: Grant,
  held: HeldCallRow,
  challenge: string,
  answer: unknown,
): Promise<void> {
  const { store, clock } = context;
  const verdict = (await takeChallenge(store.db, held.id, challenge))
    ? await readVerdict(context, grant, challenge, isRecord(answer) ? answer : {})
    : { failure: 'its challenge was used before' };
  if ('verdict' in verdict) {
    await decideHeldCall(store, { id: held.id, userID: grant.userID, ...verdict }, clock.now());
    return;
  }
  const entry = {
    at: clock.now(),
    kind: 'decision',
    outcome: 'verification failed',
    userId: grant.userID,
    grantId: grant.id,
    client: grant.caller.name,
    server: held.server,
    name: readStoredName(held.tool).tool,
    detail: `ask ${held.id}: ${verdict.failure}`,
  } as const;
  await store.db.transaction().execute((db) => recordFolded(db, [entry]));
}

async function readVerdict(
  { store }: GatewayContext,
  grant: Grant,
  challenge: string,
  { action, content, _meta }: Record<string, unknown>,
): Promise<{ verdict: 'approve' | 'deny'; via: string } | { failure: string }> {
  if (action !== 'accept') {
    const reason = isRecord(_meta) ? _meta['openai/userVerificationReason'] : undefined;
    const isRefusal =
      typeof reason === 'string' ? /^user.?(cancel|declin|deni|refus)/i.test(reason) : action === 'decline';
    if (isRefusal) return { verdict: 'deny', via: 'refused on the device' };
    return { failure: `the client gave no proof (${quote(String(reason ?? action ?? 'no answer'))})` };
  }
  if (!grant.verifyOnDevice) return { failure: 'device verification is off for this grant' };
  const { credentialId, signature } = isRecord(content) ? content : {};
  const device = (await listDevices(store.db, grant.userID)).find(
    (enrolled) => enrolled.credentialId === credentialId,
  );
  if (!device) return { failure: 'the key is not one that this user has enrolled' };
  if (typeof signature !== 'string' || !isSignedBy(device, challenge, signature))
    return { failure: 'the signature is not valid' };
  return { verdict: 'approve', via: `signed by the device ${quote(device.name)}` };
}
