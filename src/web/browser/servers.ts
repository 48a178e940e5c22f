// The Servers pages send the try-out form in place, so that what was typed stays although no answer repeats it.
import { createElement, parsePage, readFields, requireElement } from './dom.js';
import { localizeTimes } from './local-time.js';

localizeTimes(document);
const tryOutForm = document.querySelector<HTMLFormElement>('#try-out');
if (tryOutForm) submitInPlace(tryOutForm);

function submitInPlace(form: HTMLFormElement): void {
  const progress = requireElement('#progress');
  const result = requireElement('#result');
  let isRunning = false;
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    if (isRunning) return;
    isRunning = true;
    result.replaceChildren();
    progress.textContent = 'Running. Leaving this page cancels the call.';
    result.replaceChildren(...(await fetchResult(form)));
    isRunning = false;
    progress.textContent = '';
    requireElement('.notice', result).focus();
  });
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
