import { isUserName } from '../../access/users/user.js';
import { isNameTaken } from '../../access/users/user-store.js';
import type { Database } from '../../store/store.js';
import { OWNER_ID } from '../../store/tables.js';
import type { Person } from './person.js';

const MAX_STEM_LENGTH = 32;

/** A name that nobody has or had, such as `ada` or `ada-2`. */
export async function chooseName(db: Database, { names }: Person): Promise<string> {
  // People choose their own claims, and "owner-2" would pass for the owner's second account.
  const stem = names.map(toStem).find((name) => isUserName(name) && !name.startsWith(OWNER_ID)) ?? 'user';
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    if (!(await isNameTaken(db, name))) return name;
  }
}

function toStem(claim: string): string {
  return claim
    .slice(0, 256)
    .replace(/@.*/s, '')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/[^a-z0-9._]+/g, '-')
    .slice(0, MAX_STEM_LENGTH)
    .replace(/^[._-]+|[._-]+$/g, '');
}
