// Held calls as a person sees them, and the decision that approves or denies one.

import { findUser } from '../../access/users/user-store.js';
import { recordEvent } from '../../audit/entries.js';
import { hideWebhookURLs } from '../../audit/masking.js';
import { createID } from '../../platform/secrets.js';
import type { Keyring } from '../../store/keyring.js';
import type { Database, Store } from '../../store/store.js';
import { PROMPT_MARK } from '../catalog/definition-checks.js';
import type { CatalogEntry } from '../catalog/entries.js';
import { openTerms, type Term } from './allowance-terms.js';
import { NO_EXTRAS, openExtras } from './call-extras.js';

export const HOLD_MS = 600_000;

/** One held call, as its user is shown it. */
export interface HeldCall {
  readonly id: string;
  readonly userID: string;
  readonly grantID: string;
  /** The grant's label, or else its client's name. */
  readonly client: string;
  readonly server: string;
  readonly kind: 'tool' | 'prompt';
  /** The tool's or the prompt's own name. */
  readonly tool: string;
  /** This names the rule that held it. */
  readonly rule: string | null;
  /** `used` is approved and run, and `void` is for a target that has changed. An ended grant's count as expired. */
  readonly state: 'waiting' | 'approved' | 'denied' | 'used' | 'void' | 'expired';
  readonly createdAt: number;
  readonly expiresAt: number;
}

export interface HeldCallWithArguments extends HeldCall {
  /** The arguments as they will be sent, as JSON text with secrets masked. Undefined if they cannot be read. */
  readonly arguments: string | undefined;
  /** The `_meta` and further params that will be sent with them, as JSON text. Undefined if there are none. */
  readonly extras: string | undefined;
  /** These are the terms that an allowance of calls like this one would have. */
  readonly proposal: readonly Term[] | undefined;
}

/** Gives the `tool` column of a held call or an allowance. A prompt may have a tool's name, and must not share its approvals. */
export function toStoredName({ family, ownName }: Pick<CatalogEntry, 'family' | 'ownName'>): string {
  return family === 'prompts' ? PROMPT_MARK + ownName : ownName;
}

export function readStoredName(stored: string): Pick<HeldCall, 'kind' | 'tool'> {
  return stored.startsWith(PROMPT_MARK)
    ? { kind: 'prompt', tool: stored.slice(PROMPT_MARK.length) }
    : { kind: 'tool', tool: stored };
}

/** Names what is held in a sentence. `write` quotes the name. */
export function describeTool(
  { kind, tool }: Pick<HeldCall, 'kind' | 'tool'>,
  write: (name: string) => string,
): string {
  return kind === 'prompt' ? `the prompt ${write(tool)}` : write(tool);
}

/** Lists the calls that wait for a decision, oldest first, or just the one with this id, in any state. */
export async function listHeldCalls(db: Database, now: number, id?: string): Promise<HeldCall[]> {
  const all = db
    .selectFrom('asks')
    .innerJoin('grants', 'grants.id', 'asks.grantId')
    .select([
      'asks.id',
      'asks.userId',
      'grantId',
      'server',
      'tool',
      'rule',
      'state',
      'asks.createdAt',
      'asks.expiresAt',
    ])
    .select(['grants.name', 'grants.label', 'grants.endedAt'])
    .orderBy('asks.createdAt');
  const chosen =
    id === undefined
      ? all.where('state', '=', 'waiting').where('asks.expiresAt', '>', now).where('endedAt', 'is', null)
      : all.where('asks.id', '=', id);
  return (await chosen.execute()).map((row) => {
    const isOpen = row.state === 'waiting' || row.state === 'approved';
    return {
      id: row.id,
      userID: row.userId,
      grantID: row.grantId,
      client: row.label ?? row.name,
      server: row.server,
      ...readStoredName(row.tool),
      rule: row.rule,
      state: isOpen && (row.expiresAt <= now || row.endedAt !== null) ? 'expired' : row.state,
      createdAt: row.createdAt,
      expiresAt: row.expiresAt,
    };
  });
}

/** Arguments can be as large as a request, so they are read for one held call at a time. */
export async function readArguments(
  db: Database,
  keyring: Keyring | undefined,
  held: HeldCall,
): Promise<HeldCallWithArguments> {
  const row = await db
    .selectFrom('asks')
    .select(['shown', 'extras', 'proposal'])
    .where('id', '=', held.id)
    .executeTakeFirst();
  return {
    ...held,
    arguments: row && keyring?.sealer('ask').open(row.shown),
    extras: row && showExtras(keyring, row.extras),
    proposal: row && openTerms<Term[]>(keyring, row.proposal),
  };
}

export function showExtras(keyring: Keyring | undefined, sealed: string | null): string | undefined {
  const extras = openExtras(keyring, sealed);
  return extras === NO_EXTRAS ? undefined : hideWebhookURLs(extras);
}

export interface Decision {
  readonly id: string;
  /** The person who decides is the call's own user, or an admin. */
  readonly userID: string;
  readonly verdict: 'approve' | 'deny';
  /** An approval may let later calls through too. `terms` is sealed, and `summary` is for the audit trail. */
  readonly allowance?: { terms: string; expiresAt: number | null; summary: string } | undefined;
  /** The audit trail records where it was decided. */
  readonly via: string;
}

/** Returns false if the held call is not this user's to decide, or no longer waits. */
export async function decideHeldCall(
  store: Store,
  { id, userID, verdict, allowance, via }: Decision,
  now: number,
): Promise<boolean> {
  return store.transact(async ({ db, publish }) => {
    const [held] = await listHeldCalls(db, now, id);
    if (held?.state !== 'waiting') return false;
    const isOwn = held.userID === userID;
    if (!isOwn && (await findUser(db, userID))?.level !== 'admin') return false;
    const { grantID: grantId, server, kind, tool, client } = held;
    const state = verdict === 'deny' ? 'denied' : 'approved';
    const decided = await db
      .updateTable('asks')
      .set({ state, challenge: null })
      .where('id', '=', id)
      // On PostgreSQL, another replica may have decided it since it was read.
      .where('state', '=', 'waiting')
      .returning(['tool', 'target'])
      .executeTakeFirst();
    if (!decided) return false;
    let detail = `ask ${id}${kind === 'prompt' ? ' for a prompt' : ''}, ${isOwn ? '' : `by ${userID} `}${via}`;
    if (allowance) {
      const { terms, expiresAt, summary } = allowance;
      const values = { id: createID(6), userId: held.userID, grantId, server, terms, expiresAt, ...decided };
      await db.insertInto('allowances').values(values).execute();
      detail += `, with allowance ${values.id} ${summary}`;
    }
    await recordEvent(db, now, {
      kind: 'decision',
      outcome: state,
      userId: held.userID,
      grantId,
      client,
      server,
      name: tool,
      detail,
    });
    await publish('ask-decided', id);
    return true;
  });
}
