// This part of the tool picker offers search mode, and adds up the whole selection.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { CLIENT_TOOL_LIMIT, formatContext, formatTools } from '../../browser/shared.js';
import type { Choices } from './choices.js';
import { addCosts, type Cost, SEARCH_COST } from './cost.js';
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

/** Shows what a grant's selection gives. Search mode and the cost in context are folded away until they matter. */
export function ChoiceTotal({ choices, search, countedRules }: Props): JSX.Element {
  const { tools, tokens } = addUp(choices);
  const isCrowded = tools > CLIENT_TOOL_LIMIT;
  const isConsent = countedRules === undefined;
  return (
    <div class="summary" data-counted={countedRules} aria-live="polite">
      <ToolTotal
        choices={choices}
        start={`This gives ${isConsent ? 'the app' : 'it'}`}
        isStatus={isConsent}
      />
      <p id="crowded" class="notice if-list" hidden={!isCrowded}>
        <b>That is more than {CLIENT_TOOL_LIMIT} tools.</b> VS Code takes no more, and other clients drop some
        without a word. Turn on search mode, or choose fewer.
      </p>
      <details id="context" open={search || isCrowded}>
        <summary>Context size and search mode</summary>
        <label class="tick">
          <input type="checkbox" name="search" value="on" checked={search} />
          <span>
            Search mode
            <small>
              It looks tools up when it needs them, and sees only {formatTools(SEARCH_COST.tools)}, however
              many you allow. Use it past {CLIENT_TOOL_LIMIT} tools.
            </small>
          </span>
        </label>
        <p id="cost" class="muted" hidden={tools === 0}>
          The whole list takes about <span id="total-context">{formatContext(tokens)}</span>.{' '}
          <span class="if-list">Search mode would take about {formatContext(SEARCH_COST.tokens)}.</span>
          <span class="if-search">Search mode takes about {formatContext(SEARCH_COST.tokens)} instead.</span>
        </p>
      </details>
    </div>
  );
}

/** It goes in an element of the class `summary`, whose `data-counted` has the further rules that were counted. */
export function ToolTotal({
  choices,
  start,
  isStatus,
}: {
  choices: Choices;
  start: string;
  isStatus?: boolean;
}): JSX.Element {
  const { tools } = addUp(choices);
  return (
    <>
      <p id="total" role={isStatus ? 'status' : undefined} class={tools === 0 ? 'caution' : undefined}>
        {start} <span id="total-tools">{formatTools(tools)}</span>.
      </p>
      <p id="uncounted" class="muted" hidden>
        The further rules are counted once they are saved.
      </p>
      <noscript>
        <p class="muted">Without JavaScript, this counts the choices that the page opened with.</p>
      </noscript>
    </>
  );
}

function addUp({ isEverything, profile, servers }: Choices): Cost {
  return profile?.cost ?? addCosts(servers.map(isEverything ? ({ all }) => all.cost : costOfChosen));
}
