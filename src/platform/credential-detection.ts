// The heuristic that tells whether a header or a variable holds a credential.

const SECRET_NAME =
  /token|secret|passw|passphrase|credential|bearer|cookie|session|jwt|assertion|(^|[-_])(key|pass|pwd?|pat)([-_]|$)|(key|pass|pwd)$/i;
const AUTH_NAME = /auth(?!or(?!iz|is))|(^|[-_])(sig|signature|sid)$/i;
/** The last word says what a value is, as in `X-Auth-Email`. */
const SETTING_NAME =
  /(^|[-_])(org|organi[sz]ation|tenant|account|project|workspace|team|owner|repo|user|username|email|name|stage|env|environment|region|zone|host|version|level|mode|agent|language|locale|origin|model|bucket|table|dataset|index|cluster|branch|commit|revision)([-_]id)?$/i;
/** These hold a word of SECRET_NAME, but in another sense. */
const SETTING_PHRASE =
  /(project|space|partition|routing|event|cache|public)[-_]key$|[-_](type|method|file|dir)$/i;

const LONG_CODE = /(?=[a-z]{0,15}\d)[a-z\d]{16}/i;
const CLASS_CHANGE = /[a-z][A-Z\d]|[A-Z]\d|\d[A-Za-z]/g;

/** Judges a header or a variable by its name, and by whether its value looks generated. */
export function classifyValue(name: string, value: string): 'credential' | 'setting' | 'unknown' {
  const suggestsCredential = SECRET_NAME.test(name) || AUTH_NAME.test(name);
  const suggestsSetting = SETTING_PHRASE.test(name) || (SETTING_NAME.test(name) && !SECRET_NAME.test(name));
  // Ids are generated too, and answers are full of them.
  const mayBeID = (suggestsSetting || /(^|[-_])id$/i.test(name)) && !suggestsCredential;
  if (looksGenerated(value)) return mayBeID ? 'unknown' : 'credential';
  if (suggestsSetting) return 'setting';
  return suggestsCredential ? 'credential' : 'unknown';
}

function looksGenerated(value: string): boolean {
  return value.length >= 16 && (LONG_CODE.test(value) || (value.match(CLASS_CHANGE) ?? []).length >= 4);
}
