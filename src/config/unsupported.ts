import { ConfigFault } from './config-fault.js';
import type { KeyPath, Table } from './table.js';
import { fields, toggle, validate } from './validate.js';

const safeguards = fields({ sandboxEnabled: toggle });

/** Fails closed: a server must not run without a safeguard that its entry asks for. */
export function refuseUnsupported(entry: Table, path: KeyPath): void {
  if (!validate(safeguards, entry, path).sandboxEnabled) return;
  throw new ConfigFault(
    [...path, 'sandboxEnabled'],
    'this release does not support a sandbox; remove the key to run the server without one',
  );
}
