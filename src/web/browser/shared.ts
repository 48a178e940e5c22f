// The server and the browser scripts both use these names and formats, so this file imports nothing.

/** The field, in a form or a navigation's query, that carries a session's key. */
export const KEY_FIELD = 'ownerKey';
/** The header that carries the key in a script's request. */
export const KEY_HEADER = 'gatehouse-key';
/** The field that tells one showing of a form from every other, so that a repeat is recognised. */
export const FORM_ID_FIELD = 'formID';

/** The query field that marks a live page's request for news. Its value lists the versions of the page's parts. */
export const LIVE_FIELD = 'live';

export const WAITING_VERSION_PATH = '/dashboard/waiting/version';
export const PASSKEY_SIGN_IN_PATH = '/dashboard/sign-in/passkey';

/** The most tools that VS Code takes. */
export const CLIENT_TOOL_LIMIT = 128;

const ROUGH = /* @__PURE__ */ new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });

export function formatTools(count: number): string {
  return count === 1 ? '1 tool' : `${count === 0 ? 'no' : count.toLocaleString('en')} tools`;
}

/** Gives two digits, as it is an estimate. The unit goes unnamed, because on these pages a token is a credential. */
export function formatContext(tokens: number): string {
  return `${ROUGH.format(tokens / 1000)}K of context`;
}
