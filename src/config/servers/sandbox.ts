// This module reads a local server's `sandbox`, in our form or in VS Code's.
import type { z } from 'zod';
import type { SandboxConfig } from '../config.js';
import { ConfigFault } from '../faults.js';
import { readSection } from '../schema/keys.js';
import { OTHER_SANDBOX } from '../schema/other-programs.js';
import { sandbox, vsCodeSandbox } from '../schema/sandbox.js';
import { validate } from '../schema/values.js';
import { findValue, isTable, type KeyPath, type Table } from '../table.js';

type Rules = z.output<typeof sandbox>;

/** `toPath` makes a written path absolute. */
export function readSandbox(
  entry: Table,
  path: KeyPath,
  toPath: (written: string) => string,
): SandboxConfig | false | undefined {
  const at = [...path, 'sandbox'];
  const { sandboxEnabled } = readSection(OTHER_SANDBOX, entry, path);
  const written = findValue(entry, ['sandbox']) ?? (sandboxEnabled || undefined);
  if (written === false && sandboxEnabled)
    throw new ConfigFault(at, 'contradicts "sandboxEnabled"; remove one of them');
  if (written === undefined || written === false) return written;
  if (isVSCodeSandbox(written) && sandboxEnabled === false) return undefined;
  const rules = readRules(written, at);
  const { network = false, denyHosts = [] } = rules;
  if (network === true && denyHosts.length > 0)
    throw new ConfigFault(
      [...at, 'network'],
      'cannot be true while hosts are denied; list the allowed hosts',
    );
  const resolveAll = (paths: readonly string[] = []) => paths.map(toPath);
  return {
    read: resolveAll(rules.read),
    write: resolveAll(rules.write),
    denyRead: resolveAll(rules.denyRead),
    denyWrite: resolveAll(rules.denyWrite),
    network,
    denyHosts,
  };
}

export function isVSCodeSandbox(value: unknown): boolean {
  return isTable(value) && (value.has('filesystem') || isTable(value.get('network')));
}

/** Returns the entry with the deny rules of VS Code's top-level `sandbox`, which bind every sandboxed server. */
export function addSharedDenials(entry: Table, root: Table): Table {
  const shared = findValue(root, ['sandbox']) ?? findValue(root, ['mcp', 'sandbox']);
  if (!isVSCodeSandbox(shared)) return entry;
  const denials = readRules(shared, ['sandbox']);
  try {
    if (!readSandbox(entry, [], String)) return entry;
    const rules = readRules(findValue(entry, ['sandbox']) ?? true, []);
    for (const key of ['denyRead', 'denyWrite', 'denyHosts'] as const)
      rules[key] = [...(rules[key] ?? []), ...(denials[key] ?? [])];
    const filled = Object.entries(rules).filter(([, value]) => value !== undefined && String(value) !== '');
    return new Map(entry).set('sandbox', new Map(filled));
  } catch (error) {
    // The entry's own reader reports its fault.
    if (error instanceof ConfigFault) return entry;
    throw error;
  }
}

function readRules(written: unknown, path: KeyPath): Rules {
  if (!isVSCodeSandbox(written)) return validate(sandbox, written, path);
  const { filesystem = {}, network = {} } = validate(vsCodeSandbox, written, path);
  const { allowWrite: write, denyRead, denyWrite } = filesystem;
  return { write, denyRead, denyWrite, network: network.allowedDomains, denyHosts: network.deniedDomains };
}
