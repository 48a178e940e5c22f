// This component shows a call's arguments as named fields, for a person who has to judge them.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { type RawJSON, readString } from '../../../mcp/raw-json.js';
import { splitArray, splitObject } from '../../../mcp/scan-json.js';
import { revealInvisible, showJSON, splitAtInvisible } from '../../../mcp/show-json.js';

/** Deeper values are shown as JSON, since further indents would leave no room on a phone. */
const MAX_DEPTH = 4;

export function ArgumentFields({ value, depth = 0 }: { value: RawJSON; depth?: number }): JSX.Element {
  const text = readString(value);
  if (text) return <Text text={text} />;
  const fields = depth < MAX_DEPTH ? listFields(value) : [];
  if (fields.length === 0) return <pre class="literal">{showJSON(value)}</pre>;
  return (
    <dl class="fields">
      {fields.map(([name, field]) => (
        <>
          <dt>{revealInvisible(name) || '""'}</dt>
          <dd>
            <ArgumentFields value={field} depth={depth + 1} />
          </dd>
        </>
      ))}
    </dl>
  );
}

function listFields(value: RawJSON): [name: string, value: RawJSON][] {
  if (value[0] === '[') return splitArray(value).map((item, index) => [`Item ${index + 1}`, item]);
  return value[0] === '{' ? [...splitObject(value)] : [];
}

/** The text has a frame, so it cannot pass for another field. A line break has a sign, so it cannot pass for a wrap. */
function Text({ text }: { text: string }): JSX.Element {
  return (
    <div class="text">
      {splitAtInvisible(text).map((part, index) => {
        if (index % 2 === 0) return part;
        return part === '\n' ? <span class="break">{part}</span> : <mark>{nameInvisible(part)}</mark>;
      })}
    </div>
  );
}

function nameInvisible(character: string): string {
  return { '\t': '\\t', '\r': '\\r' }[character] ?? revealInvisible(character);
}
