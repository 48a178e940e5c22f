// This module recognises the errors that mean that the store cannot be used just now.
import { codeOf } from '../platform/operator-error.js';

/** The code of every fault in reaching the database server. */
export const UNREACHABLE = 'ENOTCONN';
/** SQLite's code for a database whose file is no longer at its path. */
export const FILES_MOVED = 'SQLITE_READONLY_DBMOVED';
/** PostgreSQL's code for a lock that was not had in time. */
export const LOCK_TIMEOUT = '55P03';

export function isBusy(error: unknown): boolean {
  return codeOf(error)?.startsWith('SQLITE_BUSY') ?? false;
}

/** For an error that nothing foresaw, whose own words are for the operator alone. */
export function describeFault(error: unknown): string {
  const outage = describeOutage(error);
  return outage ? `${outage} Try again in a moment.` : 'The gateway could not serve this. Its log says why.';
}

/** Says why the store cannot be written just now, in words that any caller may see. Undefined for other faults. */
export function describeOutage(error: unknown): string | undefined {
  const code = codeOf(error) ?? '';
  if (code === UNREACHABLE) return "The gateway's database is out of reach.";
  if (code === FILES_MOVED) return "The gateway's database was deleted or replaced.";
  if (/^(53[2-4]00|57014)$/.test(code)) return "The gateway's database is overloaded.";
  if (/^(SQLITE_(BUSY|LOCKED)|55P03|40P01)/.test(code))
    return "The gateway's database is locked by another program.";
  if (/^(SQLITE_(READONLY|CANTOPEN)|25006)/.test(code))
    return "The gateway's database cannot be opened for writing.";
  // A quota or a limit on file size is reported as a failed write.
  return /^(SQLITE_FULL|SQLITE_IOERR|ENOSPC|53100|58030)/.test(code)
    ? "The gateway's disk is full or failing."
    : undefined;
}
