const ENTITIES = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'" };

const decode = (text: string) => text.replace(/&(amp|lt|gt|quot|#39);/g, (_, name) => ENTITIES[name]);

/**
 * What a browser without script would send from the first form of a page whose markup includes `mark`. Each of
 * `changes` replaces a field's values.
 */
export function fillForm(html: string, mark: string, changes: Record<string, string | string[]> = {}) {
  const form = html.match(/<form .*?<\/form>/gs)?.find((markup) => markup.includes(mark));
  if (!form) throw new Error(`the page has no form with ${mark}`);
  const fields = [...form.matchAll(/<input ([^>]*)>|<textarea ([^>]*)>(.*?)<\/textarea>/gs)].flatMap(
    ([, input, area, text]) => {
      const pairs = [...(input ?? area).matchAll(/([\w-]+)="([^"]*)"/g)].map((pair) =>
        pair.slice(1).map(decode),
      );
      const { type, name, value, checked } = Object.fromEntries(pairs);
      const isChoice = type === 'radio' || type === 'checkbox';
      if (!name || name === 'ownerKey' || name in changes || (isChoice && checked === undefined)) return [];
      return [[name, area ? decode(text) : (value ?? (isChoice ? 'on' : ''))]];
    },
  );
  const changed = Object.entries(changes).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value]),
  );
  return [...fields, ...changed];
}

/** A page's markup without what differs each time that it is shown. */
export function withoutFormIDs(html: string): string {
  return html.replace(/(?<=name="formID" value=")[^"]*/g, '');
}

/** A page's words, without its markup. */
export function wordsOf(html: string): string {
  return decode(html.replace(/<(style|script)>.*?<\/\1>|<[^>]*>/gs, ' ').replace(/\s+/g, ' '));
}
