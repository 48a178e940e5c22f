// Helpers that make untrusted text safe to print.

const INVISIBLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Drops control and format characters, with which a stranger's text could forge a line or drive a terminal. */
export function printable(text: string): string {
  return text.replace(INVISIBLE, '');
}

/** Someone else's text as a bounded, JSON-escaped string, so that it cannot pass for our own words. */
export function quote(text: string, maxLength = 64): string {
  return JSON.stringify(printable(printable(text).slice(0, maxLength)));
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** Joins the first few items, and says how many more there are. */
export function listSome(items: readonly string[], max: number): string {
  return items.slice(0, max).join(', ') + (items.length > max ? ` and ${items.length - max} more` : '');
}

export function quoteSome(names: readonly string[], max = 3): string {
  return listSome(
    names.map((name) => quote(name)),
    max,
  );
}

/** Pass the longest secret first, so that one secret inside another leaves no remainder. */
export function hideSecrets(text: string, secrets: readonly string[]): string {
  return secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), text);
}
