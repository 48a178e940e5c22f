// A held call's "_meta" and further params are stored with it, so that a retry cannot add any that nobody saw.
import { type RawJSON, writeObject } from '../../mcp/raw-json.js';
import type { MCPRequest } from '../../mcp/request.js';
import { splitObject } from '../../mcp/scan-json.js';
import type { Keyring } from '../../store/keyring.js';
import { dropOwnKeys } from '../upstream-call.js';

/** The params that the call path checks, writes or drops itself. */
const HANDLED_PARAMS = ['name', 'arguments', 'requestState', 'inputResponses', 'task'];

export const NO_EXTRAS = '{}';

export const MAX_EXTRAS_BYTES = 16 * 1024;

/** What a server gets beside a call's arguments: its `_meta` and any further params, as one object. */
export function readExtras({ params, meta }: MCPRequest): RawJSON {
  const extras = new Map([...params].filter(([key]) => !HANDLED_PARAMS.includes(key)));
  const passed = dropOwnKeys(meta);
  if (passed.size > 0) extras.set('_meta', writeObject(passed));
  return writeObject(extras);
}

export function sealExtras(keyring: Keyring, extras: RawJSON): string | null {
  return extras === NO_EXTRAS ? null : keyring.sealer('ask').seal(extras);
}

export function openExtras(keyring: Keyring | undefined, sealed: string | null): RawJSON {
  return (sealed && keyring?.sealer('ask').open(sealed)) || NO_EXTRAS;
}

/** A retry with the held call's extras in place of its own, which nobody was shown. */
export function withExtras(retry: MCPRequest, extras: RawJSON): MCPRequest {
  const params = splitObject(extras);
  const meta = splitObject(params.get('_meta') ?? '{}');
  params.delete('_meta');
  const handled = [...retry.params].filter(([key]) => HANDLED_PARAMS.includes(key));
  return { ...retry, params: new Map([...handled, ...params]), meta };
}
