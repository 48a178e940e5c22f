// These parts of the tool picker say how many tools one choice gives.
import type { JSX } from 'hono/jsx/jsx-runtime';
import { formatTools } from '../../browser/shared.js';
import type { Cost } from './cost.js';
import type { Choice } from './server-choices.js';

/** `expected` says that the choice is meant to give no tools. */
export function Count({ cost: { tools }, expected }: { cost: Cost; expected?: boolean }): JSX.Element {
  return <small class={tools === 0 && !expected ? 'caution' : undefined}>{formatTools(tools)}</small>;
}

export function toAttributes({ value, checked, gives }: Choice): Record<string, string | boolean> {
  return { value, checked, 'data-gives': gives.join(' ') };
}
