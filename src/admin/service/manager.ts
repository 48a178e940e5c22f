// This module declares what Gatehouse needs of a service manager, such as systemd.
import { execFile } from 'node:child_process';
import type { Environment } from '../../config/paths.js';
import { OperatorError } from '../../platform/operator-error.js';

export interface ServiceDefinition {
  readonly command: readonly string[];
  readonly path: string;
  /** The other variables, which may hold secrets. */
  readonly variables: Readonly<Record<string, string>>;
}

export interface ServiceManager {
  readonly name: 'systemd' | 'launchd';
  /** The unit or the property list. */
  readonly file: string;
  /** Every file that the service needs, `file` included. */
  readonly files: readonly string[];
  /** The command with which a person follows the log. */
  readonly logCommand: string;
  /** Returns the text of each of `files`. */
  render(definition: ServiceDefinition): string[];
  /** Returns an argument as it is written in `file`. */
  quote(word: string): string;
  /** Throws if the manager does not answer. */
  probe(): Promise<unknown>;
  /** Starts or restarts the service, now and at each login. */
  start(): Promise<void>;
  /** Stops the service for good. */
  stop(): Promise<void>;
  isRunning(): Promise<boolean>;
  readLog(): Promise<string>;
  listAdvice(): string[];
}

/** Returns what the command printed, or throws with its complaint. */
export function runTool(env: Environment, command: string, ...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(command, args, { env }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const failure = `"${[command, ...args].join(' ')}" failed: ${stderr.trim() || error.code}`;
      reject(new OperatorError(error.code === 'ENOENT' ? `${command} is not installed` : failure));
    });
  });
}
