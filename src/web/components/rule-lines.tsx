// These fields take rules as text, one to a line.
import type { Child } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Choices } from './tool-picker/choices.js';

/** This takes the rules that no choice of the tool picker stands for. */
export function FurtherRules({ choices, text }: { choices: Choices; text: string }): JSX.Element {
  return (
    <div class="server further">
      <RuleLines name="further" label="Further rules" text={text}>
        These add to the choices above, except where you chose “Nothing”. Write one on each line, such as{' '}
        <code>{choices.servers[0]?.name ?? 'files'}/search_*</code>.
      </RuleLines>
    </div>
  );
}

export function RuleLines({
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
