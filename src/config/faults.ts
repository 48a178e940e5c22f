// These errors and warnings name the key of the config that they are about.
import { OperatorError } from '../platform/operator-error.js';
import type { KeyPath } from './table.js';

/** This is a fault at one key. Whoever catches it decides whether it ends one server or the whole config. */
export class ConfigFault extends Error {
  constructor(path: KeyPath, problem: string) {
    super(describeAt(path, problem));
  }
}

/** The config is sound, but this process lacks a value that it refers to. Another process may have it. */
export class MissingValue extends ConfigFault {}

export class UnsetVariable extends MissingValue {
  readonly variable: string;

  constructor(path: KeyPath, variable: string, fix: string) {
    super(path, `the variable ${variable} is not set; ${fix}`);
    this.variable = variable;
  }
}

/** A `${secret:NAME}` or a `${file:PATH}` has no value. */
export class MissingSecret extends MissingValue {}

/** Reports something that is worth mending but stops nothing. */
export type Warn = (path: KeyPath, problem: string) => void;

/** Turns a ConfigFault into an error for the operator that names its file. Any other error is returned as it is. */
export function explainConfigFault(error: unknown, file: string): unknown {
  return error instanceof ConfigFault ? new OperatorError(`${file}: ${error.message}`, 2) : error;
}

export function describeAt(path: KeyPath, problem: string): string {
  return path.length === 0 ? problem : `${describePath(path)}: ${problem}`;
}

export function describePath(path: KeyPath): string {
  const steps = path.map((key) =>
    typeof key === 'string' && /^[\w-]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`,
  );
  return steps.join('').replace(/^\./, '');
}
