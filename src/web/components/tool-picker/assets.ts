// This is the script of the tool picker.
import { CLIENT_TOOL_LIMIT, ROUGH_FORMAT } from './cost.js';

/** Keeps the total up to date, fetches long lists of tools and filters them. The form works without it. */
export const CHOICE_SCRIPT = `
const summary = document.querySelector('.summary');
const choices = summary?.closest('form');
const rough = new Intl.NumberFormat('en', ${JSON.stringify(ROUGH_FORMAT)});
const toNumbers = (text = '') => (text.match(/\\d+/g) ?? []).map(Number);

function listCosts(server, withFurther) {
  if (server.querySelector('[value=none]').checked) return [];
  const ticked = [...server.querySelectorAll(':checked')].map(({ dataset }) => dataset);
  const given = new Set(ticked.flatMap(({ gives }) => toNumbers(gives)));
  if (withFurther) for (const group of toNumbers(server.dataset.further)) given.add(group);
  const singles = ticked.flatMap(({ tool }) => (tool ? [toNumbers(tool)] : []));
  return [
    ...JSON.parse(server.dataset.groups).filter((_, group) => given.has(group)),
    ...singles.filter(([group]) => !given.has(group)).map(([, tokens]) => [1, tokens]),
  ];
}

function showTotal() {
  const access = choices.querySelector('[name=access]:checked');
  const isByServer = access.value === 'each';
  const further = choices.querySelector('[name=further]')?.value.trim() ?? '';
  const isCounted = further === (summary.dataset.counted ?? '');
  const costs = isByServer
    ? [...choices.querySelectorAll('[data-groups]')].flatMap((server) => listCosts(server, isCounted))
    : [[Number(access.dataset.count), Number(access.dataset.tokens)]];
  const [tools, tokens] = [0, 1].map((part) => costs.reduce((sum, cost) => sum + cost[part], 0));
  const part = (id) => document.getElementById(id);
  part('total-tools').textContent = tools === 1 ? '1 tool' : (tools ? tools.toLocaleString('en') : 'no') + ' tools';
  part('total-tokens').textContent = rough.format(tokens) + ' tokens';
  part('total').classList.toggle('caution', tools === 0);
  part('cost').hidden = tools === 0;
  part('uncounted').hidden = !isByServer || isCounted || further === '';
  part('crowded').hidden = tools <= ${CLIENT_TOOL_LIMIT};
}

// Nothing and a ticked box contradict each other, so the later choice wins.
function reconcile(target) {
  const server = target.closest('[data-groups]');
  if (!server) return;
  if (target.value === 'none') for (const box of server.querySelectorAll('.tick input')) box.checked = false;
  else if (target.checked && server.querySelector('[value=none]').checked)
    server.querySelector('[value=custom]').checked = true;
}

function filterRows(details) {
  const words = details.querySelector('.filter')?.value.toLowerCase().split(/\\s+/) ?? [];
  for (const row of details.querySelectorAll('.tick')) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

async function fetchRest(details) {
  const rest = details.querySelector('.rest');
  if (!details.open || !rest || rest.ariaBusy) return;
  const link = rest.querySelector('a');
  rest.ariaBusy = 'true';
  link.textContent = 'Loading its tools…';
  try {
    const page = new DOMParser().parseFromString(await (await fetch(link.href)).text(), 'text/html');
    const shown = new Set([...details.querySelectorAll('.tick input')].map(({ value }) => value));
    const inputs = [...page.getElementById(details.id).querySelectorAll('[data-tool]')];
    const missing = inputs.filter(({ value }) => !shown.has(value));
    // That page has the saved ticks, which this one may have had taken off.
    for (const input of missing) input.removeAttribute('checked');
    details.querySelector('.list').append(...missing.map((input) => input.parentElement));
    rest.remove();
    filterRows(details);
  } catch {
    link.textContent = 'Its tools could not be loaded. Load the page again';
    rest.ariaBusy = null;
  }
}

if (choices) {
  choices.classList.add('scripted');
  choices.addEventListener('input', ({ target }) => {
    if (target.matches('.filter')) return filterRows(target.closest('details'));
    reconcile(target);
    showTotal();
  });
  // Enter would submit the form, whose first button may be Deny.
  choices.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && event.target.matches('.filter')) event.preventDefault();
  });
  for (const details of choices.querySelectorAll('.server details')) {
    details.addEventListener('toggle', () => fetchRest(details));
    fetchRest(details);
  }
  addEventListener('pageshow', showTotal);
  showTotal();
}
`;
