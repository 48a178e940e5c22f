// The library's options, and the states that a tunnel reports.
import type { Clock } from '../platform/clock.js';
import type { FatalError, TemporaryError } from './errors.js';
import type { TargetOptions } from './target.js';

/** Role name to patterns over the service's own names. A bare list is of tools. */
export type Roles = Readonly<
  Record<
    string,
    | readonly string[]
    | {
        readonly tools?: readonly string[];
        readonly prompts?: readonly string[];
        readonly resources?: readonly string[];
      }
  >
>;

/** The last three are final. */
export type TunnelState =
  | { readonly state: 'connecting' }
  | { readonly state: 'online' }
  | { readonly state: 'waiting'; readonly error: TemporaryError; readonly delayMs: number }
  | { readonly state: 'stopped' }
  | { readonly state: 'replaced' }
  | { readonly state: 'failed'; readonly error: FatalError };

export interface ServeOptions extends TargetOptions {
  readonly roles?: Roles | undefined;
  /** Closes the tunnel, and aborts the calls in flight. */
  readonly signal?: AbortSignal | undefined;
  /** Takes every change of state. Without it, the changes that matter are written to stderr. */
  readonly onState?: ((state: TunnelState) => void) | undefined;
  /** For tests. */
  readonly clock?: Clock | undefined;
  /** For tests. */
  readonly random?: (() => number) | undefined;
}
