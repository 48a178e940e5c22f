// These helpers for finding and making elements are shared by the browser scripts.
import { FORM_ID_FIELD } from './shared.js';

/** Finds an element that the server always renders. */
export function requireElement<Found extends Element = HTMLElement>(
  selector: string,
  root: ParentNode = document,
): Found {
  const found = root.querySelector<Found>(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return found;
}

export function findAll<Found extends Element = HTMLElement>(
  selector: string,
  root: ParentNode = document,
): Found[] {
  return [...root.querySelectorAll<Found>(selector)];
}

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
): HTMLElementTagNameMap[Tag] {
  return Object.assign(document.createElement(tag), properties);
}

export async function parsePage(response: Response): Promise<Document> {
  return new DOMParser().parseFromString(await response.text(), 'text/html');
}

/**
 * Returns a form's fields, with the session's key filled in. No form of ours has a file field. The form's id is made
 * new, because a script sends a form again only when the person asks for that.
 */
export function readFields(form: HTMLFormElement): Record<string, string> {
  const fields = new FormData(form);
  fields.set(FORM_ID_FIELD, `${fields.get(FORM_ID_FIELD)}${Math.random()}`);
  return Object.fromEntries(fields) as Record<string, string>;
}
