import { codeOf } from '../platform/operator-error.js';

export function isBusy(error: unknown): boolean {
  return codeOf(error)?.startsWith('SQLITE_BUSY') ?? false;
}

/** Says why the store cannot be written just now, in words that any caller may see. Undefined for other faults. */
export function describeOutage(error: unknown): string | undefined {
  if (isBusy(error)) return "The gateway's database is locked by another program.";
  // A quota or a limit on file size is reported as a failed write.
  return /^(SQLITE_FULL|SQLITE_IOERR|ENOSPC)/.test(codeOf(error) ?? '')
    ? "The gateway's disk is full or failing."
    : undefined;
}
