// This script keeps the tool picker's total up to date, and fetches and filters long lists of tools. The form also
// works without it.
import { findAll, parsePage, requireElement } from './dom.js';
import { CLIENT_TOOL_LIMIT, formatContext, formatTools } from './shared.js';

type Cost = readonly [tools: number, tokens: number];

const pickerForm = document.querySelector('.summary')?.closest('form');
if (pickerForm) startPicker(pickerForm);

function startPicker(form: HTMLFormElement): void {
  form.classList.add('scripted');
  form.addEventListener('input', (event) => {
    const input = event.target as HTMLInputElement;
    const list = input.closest('details');
    if (list && input.matches('.filter')) return filterRows(list);
    resolveContradiction(input);
    if (input.value === 'custom')
      input.closest('.server')?.querySelector('details')?.toggleAttribute('open', true);
    showTotal(form);
  });
  // Enter would submit the form.
  form.addEventListener('keydown', (event) => {
    const isChoosing = (event.target as Element).matches('.filter, [type=radio], [type=checkbox]');
    if (event.key === 'Enter' && isChoosing) event.preventDefault();
  });
  for (const list of findAll<HTMLDetailsElement>('.server details', form)) {
    list.addEventListener('toggle', () => fetchRemainingTools(list));
    void fetchRemainingTools(list);
  }
  addEventListener('pageshow', () => showTotal(form));
  showTotal(form);
}

function showTotal(form: HTMLFormElement): void {
  const access = requireElement<HTMLInputElement>('[name=access]:checked', form);
  const isByServer = access.value === 'each';
  const further = form.querySelector<HTMLTextAreaElement>('[name=further]')?.value.trim() ?? '';
  const isFurtherCounted = further === (requireElement('.summary').dataset.counted ?? '');
  const costs: Cost[] = isByServer
    ? findAll('[data-groups]', form).flatMap((server) => listCosts(server, isFurtherCounted))
    : [[Number(access.dataset.count ?? 0), Number(access.dataset.tokens ?? 0)]];
  const tools = costs.reduce((sum, cost) => sum + cost[0], 0);
  const tokens = costs.reduce((sum, cost) => sum + cost[1], 0);
  requireElement('#total-tools').textContent = formatTools(tools);
  requireElement('#total').classList.toggle('caution', tools === 0);
  requireElement('#uncounted').hidden = !isByServer || isFurtherCounted || further === '';
  // A ceiling has no context to show.
  const context = form.querySelector<HTMLDetailsElement>('#context');
  if (!context) return;
  requireElement('#total-context').textContent = formatContext(tokens);
  requireElement('#cost').hidden = tools === 0;
  requireElement('#crowded').hidden = tools <= CLIENT_TOOL_LIMIT;
  context.open ||= tools > CLIENT_TOOL_LIMIT;
}

/** Lists what is ticked for one server, with no tool counted twice. `costOfChosen` does the same on the gateway. */
function listCosts(server: HTMLElement, withFurtherRules: boolean): Cost[] {
  if (findChoice(server, 'none').checked) return [];
  const ticked = findAll(':checked', server).map(({ dataset }) => dataset);
  const givenGroups = new Set([
    ...ticked.flatMap(({ gives }) => parseNumbers(gives)),
    ...(withFurtherRules ? parseNumbers(server.dataset.further) : []),
  ]);
  const groups: Cost[] = JSON.parse(server.dataset.groups ?? '[]');
  const singleTools = ticked.flatMap(({ tool }): Cost[] => {
    const [group, tokens = 0] = parseNumbers(tool);
    return group === undefined || givenGroups.has(group) ? [] : [[1, tokens]];
  });
  return [...groups.filter((_, group) => givenGroups.has(group)), ...singleTools];
}

/** “Nothing” and a ticked box contradict each other, so the later choice wins. */
function resolveContradiction(input: HTMLInputElement): void {
  const server = input.closest('[data-groups]');
  if (!server) return;
  if (input.value === 'none') {
    for (const box of findAll<HTMLInputElement>('.tick input', server)) box.checked = false;
  } else if (input.checked && findChoice(server, 'none').checked) {
    findChoice(server, 'custom').checked = true;
  }
}

function filterRows(list: HTMLDetailsElement): void {
  const words = list.querySelector<HTMLInputElement>('.filter')?.value.toLowerCase().split(/\s+/) ?? [];
  for (const row of findAll('.tick', list)) {
    const text = row.textContent.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
}

async function fetchRemainingTools(list: HTMLDetailsElement): Promise<void> {
  const rest = list.querySelector('.rest');
  if (!list.open || !rest || rest.ariaBusy) return;
  const link = requireElement<HTMLAnchorElement>('a', rest);
  rest.ariaBusy = 'true';
  link.textContent = 'Loading its tools…';
  try {
    const wholeList = requireElement(`#${list.id}`, await parsePage(await fetch(link.href)));
    const shown = new Set(findAll<HTMLInputElement>('.tick input', list).map(({ value }) => value));
    const missing = findAll<HTMLInputElement>('[data-tool]', wholeList).filter(
      ({ value }) => !shown.has(value),
    );
    // The fetched page has the saved ticks, which the user may have taken off on this one.
    for (const input of missing) input.removeAttribute('checked');
    requireElement('.list', list).append(...missing.flatMap((input) => input.parentElement ?? []));
    rest.remove();
    filterRows(list);
  } catch {
    link.textContent = 'Its tools could not be loaded. Load the page again';
    rest.ariaBusy = null;
  }
}

function findChoice(server: Element, value: 'none' | 'custom'): HTMLInputElement {
  return requireElement(`[value=${value}]`, server);
}

function parseNumbers(text = ''): number[] {
  return (text.match(/\d+/g) ?? []).map(Number);
}
