// A snippet is text with a Copy button. The page needs the script browser/snippets.ts, and an element #copied.
import type { JSX } from 'hono/jsx/jsx-runtime';

export function Snippet({ subject, text }: { subject: string; text: string }): JSX.Element {
  return (
    <div class="snippet">
      <pre>
        <code>{text}</code>
      </pre>
      <button type="button" data-subject={subject} hidden>
        <span>Copy</span> <span class="unseen">{subject}</span>
      </button>
    </div>
  );
}
