// This module remembers the forms that a dashboard session has sent, for as long as the session lasts.
import type { Services } from '../services.js';

interface SentForm {
  readonly cookieHash: string;
  readonly digest: string;
}

/** No person sends this many in one session, and a script must not fill the store. */
const MOST_PER_SESSION = 1000;

/** Returns false to all callers but one, however many race with the same form. */
export async function claimForm({ store: { db }, clock }: Services, form: SentForm): Promise<boolean> {
  const newest = db
    .selectFrom('sentForms')
    .select('digest')
    .where('cookieHash', '=', form.cookieHash)
    .orderBy('sentAt', 'desc')
    .limit(MOST_PER_SESSION);
  await db
    .deleteFrom('sentForms')
    .where('cookieHash', '=', form.cookieHash)
    .where('digest', 'not in', newest)
    .execute();
  const claimed = await db
    .insertInto('sentForms')
    .values({ ...form, receipt: null, sentAt: clock.now() })
    .onConflict((conflict) => conflict.doNothing())
    .returning('digest')
    .executeTakeFirst();
  return claimed !== undefined;
}

export async function releaseForm({ store: { db } }: Services, form: SentForm): Promise<void> {
  await db
    .deleteFrom('sentForms')
    .where((eb) => eb.and(form))
    .execute();
}

export async function saveReceipt({ store, keyring }: Services, form: SentForm, text: string): Promise<void> {
  await store.db
    .updateTable('sentForms')
    .set({ receipt: keyring.sealer('notice').seal(text) })
    .where((eb) => eb.and(form))
    .execute();
}

export async function findReceipt({ store, keyring }: Services, form: SentForm): Promise<string | undefined> {
  const row = await store.db
    .selectFrom('sentForms')
    .select('receipt')
    .where((eb) => eb.and(form))
    .executeTakeFirst();
  return row?.receipt ? keyring.sealer('notice').open(row.receipt) : undefined;
}
