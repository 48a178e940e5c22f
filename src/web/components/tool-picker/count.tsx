// These parts of the tool picker say how many tools and tokens one choice gives.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { CLIENT_TOOL_LIMIT, formatTokens, formatTools } from '../../browser/shared.js';
import type { Cost } from './cost.js';
import type { Choice } from './server-choices.js';

interface Props {
  readonly cost: Cost;
  readonly suffix?: string | undefined;
  /** Whether the choice is meant to give no tools. */
  readonly expected?: boolean;
}

/** Shows what one choice gives and costs. */
export function Count({ cost: { tools, tokens }, suffix, expected }: Props): JSX.Element {
  return (
    <>
      <small class={tools === 0 && !expected ? 'caution' : undefined}>
        {formatTools(tools)}
        {suffix && `, ${suffix}`}
      </small>
      {tools > 0 && <small>~{formatTokens(tokens)}</small>}
      {tools > CLIENT_TOOL_LIMIT && <small class="caution crowded">over {CLIENT_TOOL_LIMIT} tools</small>}
    </>
  );
}

export function describeItems(count: number): string {
  return count === 1 ? '1 prompt or resource' : `${count} prompts and resources`;
}

export function toAttributes({ value, checked, gives }: Choice): Record<string, string | boolean> {
  return { value, checked, 'data-gives': gives.join(' ') };
}
