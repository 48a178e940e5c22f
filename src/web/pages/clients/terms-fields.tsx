// These fields edit a grant's terms: its tools, its ask rules and its rate limit.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ListView } from '../../components/tool-picker/extras.js';
import { ChoiceFields } from '../../components/tool-picker/fields.js';
import { ChoiceTotal } from '../../components/tool-picker/total.js';
import type { Draft } from './terms.js';

interface Props {
  readonly draft: Draft;
  readonly view: ListView;
  readonly isCapped: boolean;
  readonly children?: Child;
}

/** `readTerms` reads these fields. The `children` follow the ask rules. */
export function TermsFields({ draft, view, isCapped, children }: Props): JSX.Element {
  const example = draft.choices.servers[0]?.name ?? 'files';
  return (
    <>
      <section class="card">
        <ChoiceFields choices={draft.choices} view={view} isCapped={isCapped} />
        <div class="server">
          <RuleLines name="further" label="Further rules" text={draft.further}>
            These add to the choices above, except where you chose “Nothing”. One a line, such as{' '}
            <code>{example}/search_*</code>.
          </RuleLines>
        </div>
        <div class="decide">
          <ChoiceTotal choices={draft.choices} search={draft.search} countedRules={draft.countedRules} />
        </div>
      </section>
      <section class="card">
        <h2>Safeguards</h2>
        <RuleLines name="ask" label="Ask me first" text={draft.ask}>
          A call that matches waits for your approval. One rule a line: <code>*</code> for every call,{' '}
          <code>{example}:all</code> for a server, <code>{example}/delete_*</code> for tools. A server’s own{' '}
          <code>ask</code> holds as well.
        </RuleLines>
        {children}
        <label class="field short">
          Calls a minute
          <input
            type="number"
            name="callsPerMinute"
            min={1}
            value={draft.callsPerMinute}
            placeholder="No limit"
          />
        </label>
      </section>
    </>
  );
}

function RuleLines({
  name,
  label,
  text,
  children,
}: {
  name: string;
  label: string;
  text: string;
  children: Child;
}): JSX.Element {
  return (
    <>
      <label class="field">
        {label}
        <textarea
          name={name}
          rows={Math.min(text.split('\n').length + 1, 10)}
          autocapitalize="none"
          spellcheck={false}
          aria-describedby={`${name}-hint`}
        >
          {text}
        </textarea>
      </label>
      <p id={`${name}-hint`} class="muted hint">
        {children}
      </p>
    </>
  );
}
