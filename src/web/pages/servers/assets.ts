// These are the script and the styles of the Servers pages.
import { MOMENT_SCRIPT } from '../../components/time.js';

/** Sends the try-out in place, so that what was typed stays in the form though no answer repeats it. */
export const SERVERS_SCRIPT = `${MOMENT_SCRIPT}
const form = document.querySelector('#try-out');
const progress = document.querySelector('#progress');
const result = document.querySelector('#result');
let isRunning = false;

form?.addEventListener('submit', async (event) => {
  event.preventDefault();
  if (isRunning) return;
  isRunning = true;
  result.replaceChildren();
  progress.textContent = 'Running. Leaving this page cancels the call.';
  try {
    const response = await fetch(form.action, { method: 'POST', body: new URLSearchParams(new FormData(form)) });
    const page = new DOMParser().parseFromString(await response.text(), 'text/html');
    const answer = page.querySelector('#result');
    if (answer) result.replaceChildren(...answer.childNodes);
    else fail((page.querySelector('[role=alert]')?.textContent ?? 'The gateway’s answer could not be read.') + ' Reload this page to go on.');
  } catch {
    fail('The gateway could not be reached, so the call may or may not have run. Look under Activity before you run it again.');
  }
  isRunning = false;
  progress.textContent = '';
  result.querySelector('.notice').focus();
});

function fail(textContent) {
  const notice = Object.assign(document.createElement('p'), { className: 'notice alert', tabIndex: -1, textContent });
  notice.setAttribute('role', 'alert');
  result.replaceChildren(notice);
}
`;

export const SERVERS_STYLES = `
.servers { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(100%, 19rem), 1fr)); gap: .75rem; margin: 0; padding: 0; list-style: none; }
.servers .card { position: relative; margin: 0; padding: 1rem 1.125rem; }
.servers .card:hover { border-color: var(--accent); }
.servers .row { flex-wrap: nowrap; }
.servers a { color: inherit; text-decoration: none; }
.servers a::after { content: ''; position: absolute; inset: 0; }
.servers p { margin: .25rem 0 0; }
.cause { font-size: .875rem; }
h1 .badge.plain { background: var(--line); color: var(--text); }
.cause::first-letter, h1 + .notice::first-letter { text-transform: uppercase; }
h1 .badge { margin-left: .25rem; vertical-align: .25em; letter-spacing: 0; }
.actions form button { width: 100%; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 24rem), 1fr)); align-items: start; gap: .75rem; margin-top: 1rem; }
.columns .card { margin: 0; }
.facts { margin: 0; padding: 0; background: none; font-size: .9375rem; }
.facts dd { overflow: visible; font-weight: 400; }
.facts summary { padding: .125rem 0; }
.facts details { margin: 0; }
.card h3 { font-size: .875rem; }
.card pre { font: .8125rem/1.5 var(--mono); user-select: text; }
#stderr, #definition ~ pre { text-indent: 4ch hanging each-line; }
.find { display: flex; gap: .5rem; margin-bottom: .75rem; }
.find .filter { margin: 0; }
.find button { flex: none; }
.override code { color: var(--text); }
.prose { white-space: pre-wrap; }
.tools { margin: 0; padding: 0; list-style: none; }
.tools li { position: relative; margin: 0; padding: .625rem 0; border-top: 1px solid var(--line); }
.tools li:last-child { padding-bottom: 0; }
.tools a { font: 600 .875rem/1.5rem var(--mono); text-decoration: none; }
.tools a::after { content: ''; position: absolute; inset: 0; }
.tools a:hover { text-decoration: underline; }
#typed { display: block; width: 100%; margin-top: .25rem; padding: .625rem; border: 1px solid var(--edge); border-radius: .5rem; background: var(--card); color: inherit; font: 1rem/1.4 var(--mono); resize: vertical; }
#progress:empty { margin: 0; }
#result .notice { margin-top: 1rem; outline: 0; }
`;
