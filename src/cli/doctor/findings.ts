// A finding is the outcome of one check, with the way to fix it. This module builds and prints findings.
import type { Output } from '../../platform/output.js';
import { plural } from '../../platform/text.js';

export interface Finding {
  /** Names the check and its subject, such as `server:files` or `url:stream`, and is the same on every run. */
  readonly id: string;
  /** A `fault` is broken for every client. A `warning` is a risk, or troubles only some clients. */
  readonly level: 'ok' | 'note' | 'warning' | 'fault';
  readonly message: string;
  /** Every level but `ok` has one. */
  readonly fix?: string;
  /** Everything that it concerns, where the message names only the first few. */
  readonly names?: readonly string[];
}

export function ok(id: string, message: string): Finding {
  return { id, level: 'ok', message };
}

export function note(id: string, message: string, fix: string): Finding {
  return { id, level: 'note', message, fix };
}

export function warning(id: string, message: string, fix: string): Finding {
  return { id, level: 'warning', message, fix };
}

export function fault(id: string, message: string, fix: string): Finding {
  return { id, level: 'fault', message, fix };
}

const LEVEL_WIDTH = 'warning  '.length;

export function sayFindings(output: Output, findings: readonly Finding[]): void {
  for (const { level, message, fix } of findings) {
    output.say((level === 'fault' ? 'FAULT' : level).padEnd(LEVEL_WIDTH) + message);
    if (fix) output.say(`${' '.repeat(LEVEL_WIDTH)}-> ${fix}`);
  }
  const count = (wanted: Finding['level']): string =>
    plural(findings.filter(({ level }) => level === wanted).length, wanted);
  output.say('');
  output.say(`${count('fault')}, ${count('warning')}`);
}
