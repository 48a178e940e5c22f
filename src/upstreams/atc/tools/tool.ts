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
  /** Needed to list or call it. */
  readonly feature?: Feature;
  readonly inputs: Readonly<Record<string, Input>>;
  /** The schema is declared only for a daemon with the feature, whose results are sure to fit it. */
  readonly output?: { readonly schema: object; readonly feature?: Feature };
  readonly method: string;
  /** Without it, the arguments are the params. */
  toParams?(args: Arguments, caller: Caller, userID: string): Arguments;
  readonly rendering: Rendering;
}

export type Arguments = Readonly<Record<string, unknown>>;

export interface Input {
  readonly description: string;
  readonly schema:
    | { readonly type: 'string'; readonly minLength?: 1; readonly maxLength?: number }
    | { readonly type: 'integer'; readonly minimum: number; readonly maximum: number }
    | { readonly type: 'boolean' };
  /** Kept out of the schema, because clients disagree on regular expressions. The rule follows "must". */
  readonly check?: { readonly pattern: RegExp; readonly rule: string };
  readonly required?: true;
  /** Needed to list it, or to send any value but `idle`. */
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
