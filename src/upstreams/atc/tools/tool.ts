// The form in which an atc tool is declared, and the inputs that several tools share.
import type { Caller } from '../../upstream.js';
import type { Feature } from '../handshake.js';

/** One tool, as data. Its definition, its needs, its argument checks and its result all follow from this. */
export interface AtcTool {
  readonly name: string;
  readonly title: string;
  readonly description: string;
  /** `read` also marks the tool read-only, and makes its request safe to resend. */
  readonly role: 'read' | 'message' | 'spawn' | 'kill';
  readonly destructive?: true;
  readonly openWorld?: true;
  /** The daemon needs this feature for the tool to be listed or called. */
  readonly feature?: Feature;
  readonly inputs: Readonly<Record<string, Input>>;
  /** The schema is declared only for a daemon with the feature, whose results are sure to fit it. */
  readonly output?: { readonly schema: object; readonly feature?: Feature };
  readonly method: string;
  /** Without it, the arguments are the params. */
  toParams?(args: Arguments, caller: Caller, userID: string): Arguments;
  /** A daemon that announces a feature of this name is sent this method instead, with the arguments as its params. */
  readonly newerMethod?: Feature;
  readonly rendering: Rendering;
}

export type Arguments = Readonly<Record<string, unknown>>;

export interface Input {
  readonly description: string;
  readonly schema:
    | { readonly type: 'string'; readonly minLength?: 1; readonly maxLength?: number }
    | { readonly type: 'integer'; readonly minimum: number; readonly maximum: number }
    | { readonly type: 'boolean' };
  /** This is kept out of the schema, because clients disagree on regular expressions. The rule follows "must". */
  readonly check?: { readonly pattern: RegExp; readonly rule: string };
  readonly required?: true;
  /** The daemon needs this feature for the input to be listed, or to have any value but `idle`. */
  readonly feature?: Feature;
  /** The value that means the same as leaving it out. */
  readonly idle?: string | number;
}

/** How a daemon's `ok` becomes a result. `field` names the member to show. */
export type Rendering =
  | { readonly kind: 'word'; readonly word: string }
  | { readonly kind: 'text'; readonly field: string }
  | { readonly kind: 'list'; readonly field: string }
  | { readonly kind: 'object'; readonly field?: string };

export const SESSION: Input = {
  description: 'The id of a session, from session_list or session_spawn. Its name does not work here.',
  schema: { type: 'string', minLength: 1 },
  required: true,
};

export const CURSOR: Input = {
  description: "The cursor from this tool's previous result, unchanged, to get only what follows it.",
  schema: { type: 'string' },
};

export const LIMIT: Input = {
  description: 'How many entries to return at most. The default is 50.',
  schema: { type: 'integer', minimum: 1, maximum: 200 },
};

export function waitInput(until: string): Input {
  return {
    description: `Wait up to this many milliseconds ${until}. Prefer this to calling in a tight loop. The default, 0, returns at once.`,
    schema: { type: 'integer', minimum: 0, maximum: 30_000 },
  };
}

export function keyInput(effect: string, feature: Feature): Input {
  return {
    description: `A unique string of your choice that makes a retry safe. For 24 hours, the same key with the same arguments returns the first ${effect} instead of making another; with other arguments it fails. After outcome_unknown, look for the ${effect} before you use a new key.`,
    schema: { type: 'string', minLength: 1, maxLength: 180 },
    feature,
  };
}
