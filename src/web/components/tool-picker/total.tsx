// This part of the tool picker offers search mode, and adds up the whole selection.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { CLIENT_TOOL_LIMIT, formatTokens, formatTools } from '../../browser/shared.js';
import type { Choices } from './choices.js';
import { addCosts, SEARCH_COST } from './cost.js';
import { costOfChosen } from './server-choices.js';

export function readSearch(form: URLSearchParams): boolean {
  return ['on', 'true', '1'].includes(form.get('search') ?? '');
}

interface Props {
  readonly choices: Choices;
  readonly search: boolean;
  /** The further rules that `choices` has counted, where the form has that field. */
  readonly countedRules?: string;
}

/** Shows the search mode field, and what the whole selection costs with and without it. */
export function ChoiceTotal({ choices, search, countedRules }: Props): JSX.Element {
  const { isEverything, servers } = choices;
  const { tools, tokens } = addCosts(servers.map(isEverything ? ({ all }) => all.cost : costOfChosen));
  const isConsent = countedRules === undefined;
  const searchCost = `${formatTools(SEARCH_COST.tools)}, about ${formatTokens(SEARCH_COST.tokens)}`;
  return (
    <div class="summary" data-counted={countedRules}>
      <label class="tick">
        <input type="checkbox" name="search" value="on" checked={search} />
        <span>
          Search mode
          <small>
            It looks tools up when it needs them, and sees only {searchCost}, however many you allow. Use it
            past {CLIENT_TOOL_LIMIT} tools.
          </small>
        </span>
      </label>
      <div aria-live="polite">
        <p id="total" role={isConsent ? 'status' : undefined} class={tools === 0 ? 'caution' : undefined}>
          This gives {isConsent ? 'the app' : 'it'} <span id="total-tools">{formatTools(tools)}</span>.
        </p>
        <p id="cost" class="muted" hidden={tools === 0}>
          The whole list takes about <span id="total-tokens">{formatTokens(tokens)}</span>.{' '}
          <span class="if-list">Search mode would take about {formatTokens(SEARCH_COST.tokens)}.</span>
          <span class="if-search">Search mode takes about {formatTokens(SEARCH_COST.tokens)} instead.</span>
        </p>
        <p id="uncounted" class="muted" hidden>
          The further rules are counted once they are saved.
        </p>
        <noscript>
          <p class="muted">Without JavaScript, this counts the choices that the page opened with.</p>
        </noscript>
        <p id="crowded" class="notice if-list" hidden={tools <= CLIENT_TOOL_LIMIT}>
          <b>That is more than {CLIENT_TOOL_LIMIT} tools.</b> VS Code takes no more, and other clients drop
          some without a word. Turn on search mode, or choose fewer.
        </p>
      </div>
    </div>
  );
}
