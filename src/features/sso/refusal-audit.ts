// This module records refused sign-ins in the audit trail, without letting strangers flood it.
import { recordEvent } from '../../audit/entries.js';
import { createID, digest } from '../../platform/secrets.js';
import { printable } from '../../platform/text.js';
import type { Database } from '../../store/store.js';
import { withSSOColumns } from './tables.js';

const WINDOW_MS = 3_600_000;
const PER_WINDOW = 100;

interface Refusal {
  /** This is undefined for someone who is not a user. */
  readonly userID: string | undefined;
  /** Their address or subject, if the provider has vouched for one. */
  readonly name: string | undefined;
  readonly reason: string;
}

/**
 * Anyone can have an account at a public provider, and a full audit trail drops its oldest entries. So the same
 * refusal is recorded once an hour, and only so many for each user and for all strangers together.
 */
export async function recordRefusal(
  db: Database,
  { userID, name, reason }: Refusal,
  now: number,
): Promise<void> {
  const marks = withSSOColumns(db);
  const identifier = `sso-refusal:${userID ?? ''}`;
  const value = digest(JSON.stringify([name, reason]));
  const time = new Date(now).toISOString();
  const recent = await marks
    .selectFrom('verification')
    .select('value')
    .where('identifier', '=', identifier)
    .where('expiresAt', '>', time)
    .execute();
  if (recent.length >= PER_WINDOW || recent.some((mark) => mark.value === value)) return;

  const expiresAt = new Date(now + WINDOW_MS).toISOString();
  await marks
    .insertInto('verification')
    .values({ id: createID(16), identifier, value, expiresAt, createdAt: time, updatedAt: time })
    .execute();
  await recordEvent(db, now, {
    kind: 'sign-in',
    outcome: 'refused',
    ...(userID !== undefined && { userId: userID }),
    name: name === undefined ? null : printable(name),
    detail: `single sign-on: ${printable(reason)}`,
  });
}
