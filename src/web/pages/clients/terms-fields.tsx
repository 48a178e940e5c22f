// These fields edit a grant's terms: its tools, its ask rules and its rate limit.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { FurtherRules, RuleLines } from '../../components/rule-lines.js';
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
        <ChoiceFields
          choices={draft.choices}
          view={view}
          note={isCapped && 'Only what the user’s ceiling covers is offered.'}
        />
        <FurtherRules choices={draft.choices} text={draft.further} />
        <div class="decide">
          <ChoiceTotal choices={draft.choices} search={draft.search} countedRules={draft.countedRules} />
        </div>
      </section>
      <section class="card">
        <h2>Safeguards</h2>
        <RuleLines name="ask" label="Ask me first" text={draft.ask}>
          A call that matches waits for your approval. Write one rule on each line: <code>*</code> for every
          call, <code>{example}:all</code> for a server, <code>{example}/delete_*</code> for tools. What a
          server’s own entry asks first still applies.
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
