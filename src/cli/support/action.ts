// This module declares the shape of a command, for the core's commands and for the features'.
import type { Command } from 'commander';
import type { Config } from '../../config/config.js';
import type { Output } from '../../platform/output.js';

/** A command. `subject` is its first argument, if it takes one. It may return an exit code. */
type Task<Options> = (config: Config, options: Options, output: Output, subject: string) => unknown;

export interface Traits {
  readonly createsConfig?: boolean;
  /** The command only reads or takes access away, so it runs even if the config does not load. */
  readonly needsOnlyStore?: boolean;
  /** Such a command then still ends with the config's fault. */
  readonly failsWithConfig?: boolean;
  /** The command is of use on a config that no gateway has served, whatever other gateway runs. */
  readonly runsAlone?: boolean;
}

export const STORE_ONLY: Traits = { needsOnlyStore: true };

/** Turns a task into a handler, which loads the task's code only when it runs. */
export type Action = <Options>(
  load: () => Promise<Task<Options>>,
  traits?: Traits,
) => (this: Command) => Promise<void>;

export const HELP_HINT = 'Add --help for usage.';
