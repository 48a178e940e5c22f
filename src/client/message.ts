import { isRecord } from '../mcp/raw-json.js';

/** A JSON-RPC message, as the SDKs hand it over. */
export interface Message {
  readonly id?: unknown;
  readonly method?: unknown;
  readonly params?: unknown;
  readonly result?: unknown;
  readonly error?: unknown;
}

export function writeMessage(message: Message): string {
  return JSON.stringify({ jsonrpc: '2.0', ...message });
}

export function asRecord(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}
