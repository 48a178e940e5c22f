// Splits text into words and stems them.

/** Chinese and Japanese have no spaces, so each of their characters is a word. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}])+/gu;
const MAX_WORD_LENGTH = 32;

const STOP_WORDS: ReadonlySet<string> = new Set(
  (
    'a about after all also am an and any are as at be because been before being between both but by ' +
    'can could did do does each for from had has have he her here him his how if in into is it its just ' +
    'many much need no nor not now of off on once only or other our out over own please s same she ' +
    'should so some such t than that the their them then there these they this those through to too ' +
    'under until up us very want was we were when where while why will with would yet you your'
  ).split(' '),
);

/** The words of a text or of a name in any style, in lower case and without accents. */
export function splitWords(text: string): string[] {
  const spaced = text
    .normalize('NFKD')
    .replace(/[\u0300-\u036f]/g, '')
    .replace(/(?<=\p{Lu}{2})s\b/gu, '')
    .replace(/(\p{Ll}|\d)(\p{Lu})/gu, '$1 $2')
    .replace(/(\p{Lu})(\p{Lu}\p{Ll}{2})/gu, '$1 $2');
  return (spaced.toLowerCase().match(WORD) ?? []).map((word) => word.slice(0, MAX_WORD_LENGTH));
}

export function isStopWord(word: string): boolean {
  return STOP_WORDS.has(word);
}

/** Takes English inflections off, so that "merges", "merged" and "merging" meet "merge". */
export function stem(word: string): string {
  if (word.length < 3) return word;
  // A noun in most tools, and no form of "set".
  if (/^settings?$/.test(word)) return 'setting';
  return word
    .replace(/(?<=..)ie[sd]$/, 'y')
    .replace(/(?<=.[^su])s$/, '')
    .replace(/(?<=[aeiouy].*[^e]|[^aeiouy][aeiouy])(?:ing|ed)$/, '')
    .replace(/(?<=..)e$/, '')
    .replace(/(?<=..)([^aeiousd])\1$/, '$1');
}

/** What is left of a term without the endings that make a noun of a verb: "connector" and "connection" meet. */
export function rootOf(term: string): string {
  return term
    .replace(/(?<=.{4})(?:ability|abl|ally|ly|ment|ation|ion|ator|at|er|or|al|iv|e)$/, '')
    .replace(/(?<=..)([^aeiousd])\1$/, '$1');
}

/** The mixed-case words of a text, unsplit, so that "javascript" finds "JavaScript". */
export function listCompounds(text: string): string {
  return (
    text
      .match(/(?<![A-Za-z])[A-Za-z]{0,16}[a-z][A-Z][A-Za-z]{0,16}/g)
      ?.join(' ')
      .toLowerCase() ?? ''
  );
}

export function toTerms(text: string): string[] {
  return splitWords(text)
    .filter((word) => !isStopWord(word))
    .map(stem);
}
