// The interface and helpers that the modern and the legacy way of calling share.

import { ERROR, LOG_LEVELS } from '../../mcp/protocol.js';
import type { QuestionFault } from '../../mcp/questions.js';
import {
  isRawObject,
  type Members,
  type RawJSON,
  type ReadonlyMembers,
  readString,
  writeObject,
} from '../../mcp/raw-json.js';
import { type Answer, errorAnswer, type MCPRequest } from '../../mcp/request.js';
import { splitObject } from '../../mcp/scan-json.js';
import { TASKS_EXTENSION } from '../../mcp/tasks.js';
import { type Call, type TransportFailure, transportFailure } from '../upstream.js';
import type { Incoming, Outcome } from './peer.js';

/** The calls on one connection. Each protocol era has an implementation. */
export interface Calls {
  call(call: Call): Promise<Outcome>;
  /** A request or notification of the server's that may belong to a call. */
  receive(message: Incoming): void;
  isParked(token: string | undefined): boolean;
  /** Ends the calls that are parked for a grant. */
  release(grantID: string): void;
  /** Ends the parked calls, because the connection has ended. */
  close(): void;
  readonly isBusy: boolean;
}

/** A client's capabilities, less those that we cannot serve or that this server must not be given. */
export function filterCapabilities(capabilities: RawJSON, allowRoots: boolean, allowTasks = false): RawJSON {
  if (!/tasks|roots|\\/.test(capabilities)) return capabilities;
  const members = splitObject(capabilities);
  members.delete('tasks');
  if (!allowRoots) members.delete('roots');
  for (const group of ['extensions', 'experimental']) {
    const held = members.get(group);
    if (held?.[0] !== '{') continue;
    const rest = [...splitObject(held)].filter(
      ([name]) => name !== 'tasks' && (allowTasks || name !== TASKS_EXTENSION),
    );
    members.set(group, writeObject(new Map(rest)));
  }
  return writeObject(members);
}

export function wantsLog({ logLevel }: MCPRequest, params: ReadonlyMembers): boolean {
  return (
    logLevel !== undefined &&
    LOG_LEVELS.indexOf(readString(params.get('level')) ?? '') >= LOG_LEVELS.indexOf(logLevel)
  );
}

/** Removes a member of `_meta` that is meant for us and means nothing to a client, and returns it. */
export function takeMeta(params: Members, key: string): RawJSON | undefined {
  const raw = params.get('_meta');
  const meta: Members = raw !== undefined && isRawObject(raw) ? splitObject(raw) : new Map();
  const value = meta.get(key);
  meta.delete(key);
  if (meta.size > 0) params.set('_meta', writeObject(meta));
  else params.delete('_meta');
  return value;
}

export function toRefusal(fault: QuestionFault): Answer | TransportFailure {
  return fault.kind === 'malformed'
    ? transportFailure('bad_reply', fault.reason)
    : errorAnswer(ERROR.missingCapability, `The server needs to ask for input, but ${fault.reason}.`, {
        requiredCapabilities: fault.required,
      });
}

/** The failure of a retry whose call has gone. Running the tool afresh could repeat its effect. */
export function lostContinuation(): TransportFailure {
  return transportFailure(
    'expired',
    'the call that asked for this input is no longer waiting, and was not started again',
  );
}
