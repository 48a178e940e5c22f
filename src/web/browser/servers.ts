// The Servers pages send the try-out form in place, so that what was typed stays although no answer repeats it.
import { createElement, findAll, parsePage, readFields, requireElement } from './dom.js';

let isRunning = false;

for (const form of findAll<HTMLFormElement>('.try-out'))
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (isRunning) return;
    isRunning = true;
    await run(form);
    isRunning = false;
  });

async function run(form: HTMLFormElement): Promise<void> {
  const progress = requireElement('#progress');
  const result = requireElement('#result');
  document.querySelector('#mistake')?.remove();
  document.querySelector('[aria-invalid]')?.removeAttribute('aria-invalid');
  result.replaceChildren();
  progress.textContent = 'Running. Leaving this page cancels the call.';
  result.replaceChildren(...(await fetchResult(form)));
  progress.textContent = '';
  const notice = requireElement('.notice', result);
  const field = form.elements.namedItem(notice.dataset.key ?? '');
  if (field instanceof HTMLTextAreaElement || field instanceof HTMLInputElement) pointAt(field, notice);
  else notice.focus();
}

function pointAt(field: HTMLTextAreaElement | HTMLInputElement, mistake: HTMLElement): void {
  const offset = Number(mistake.dataset.offset);
  field.parentElement?.after(mistake);
  field.setAttribute('aria-invalid', 'true');
  field.focus();
  field.setSelectionRange(offset, offset);
}

async function fetchResult(form: HTMLFormElement): Promise<Node[]> {
  try {
    const body = new URLSearchParams(readFields(form));
    const page = await parsePage(await fetch(form.action, { method: 'POST', body }));
    const result = page.querySelector('#result');
    if (result) return [...result.childNodes];
    const problem =
      page.querySelector('[role=alert]')?.textContent ?? 'The gateway’s answer could not be read.';
    return [createAlert(`${problem} Reload this page to go on.`)];
  } catch {
    return [
      createAlert(
        'The gateway could not be reached, so the call may or may not have run. Look under Activity before you run it again.',
      ),
    ];
  }
}

function createAlert(textContent: string): HTMLElement {
  const alert = createElement('p', { className: 'notice alert', tabIndex: -1, textContent });
  alert.setAttribute('role', 'alert');
  return alert;
}
