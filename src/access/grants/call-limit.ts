/** What an integer column holds in every store. */
const WHOLE_NUMBER = /^[1-9]\d{0,8}$/;

export const CALL_LIMIT_RANGE = 'a whole number from 1 to 999,999,999';

/** A grant's calls a minute, as typed at the terminal or on a page. */
export function tryParseCallLimit(text: string): number | undefined {
  return WHOLE_NUMBER.test(text) ? Number(text) : undefined;
}
