import { randomBytes } from 'node:crypto';

/** An id in the style of the providers' own, such as `evt_…`. Handlers skip an id that they have seen. */
export function freshID(prefix: string): string {
  return `${prefix}_${randomBytes(12).toString('hex')}`;
}
