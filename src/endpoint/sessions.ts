// This module issues and reads the `Mcp-Session-Id` of legacy clients.

import { LRUCache } from 'lru-cache';
import type { Grant } from '../access/grants/grant.js';
import { type Members, type RawJSON, writeObject } from '../mcp/raw-json.js';
import type { ClientProfile } from '../mcp/request.js';
import { splitObject } from '../mcp/scan-json.js';
import { createID } from '../platform/secrets.js';
import type { Sealer } from '../store/keyring.js';

export interface Session {
  readonly id: string;
  readonly grantID: string;
  readonly path?: string;
  readonly client: ClientProfile;
}

/** The id is the session itself, sealed, so abandoned sessions cost nothing and all of them outlast a restart. */
export interface Sessions {
  start(grant: Grant, client: ClientProfile): string;
  /** Finds no session for an id that is missing, unreadable, another grant's or another path's. */
  find(header: string | string[] | undefined, grant: Grant): Session | undefined;
}

/** Keeps the id within what proxies allow a header. */
const MAX_FIELD_LENGTH = 1024;

export function createSessions(sealer: Sealer): Sessions {
  const opened = new LRUCache<string, Session>({ max: 2000 });
  return {
    start({ id: grantID, path }, { version, capabilities, info }) {
      const client = {
        version,
        capabilities: keepWhatFits(capabilities),
        info: Buffer.byteLength(info ?? '') <= MAX_FIELD_LENGTH / 4 ? info : undefined,
      };
      return sealer.seal(JSON.stringify({ id: createID(8), grantID, path, client }));
    },
    find(header, grant) {
      if (typeof header !== 'string') return undefined;
      let session = opened.get(header);
      if (!session) {
        session = JSON.parse(sealer.open(header) ?? 'null') ?? undefined;
        opened.set(header, session);
      }
      return session?.grantID === grant.id && session.path === grant.path ? session : undefined;
    },
  };
}

/** Leaves out the largest first, so that one bulky extension does not cost a client its elicitation. */
function keepWhatFits(capabilities: RawJSON): RawJSON {
  if (Buffer.byteLength(capabilities) <= MAX_FIELD_LENGTH) return capabilities;
  const kept: Members = new Map();
  for (const [name, value] of [...splitObject(capabilities)].sort((a, b) => a[1].length - b[1].length)) {
    if (Buffer.byteLength(writeObject(new Map(kept).set(name, value))) > MAX_FIELD_LENGTH) break;
    kept.set(name, value);
  }
  return writeObject(kept);
}

/** Who sent a request. */
export interface Caller {
  readonly grant: Grant;
  readonly session: Session | undefined;
}

/** Clients without a session share one state for each path of their grant, since each path covers other things. */
export function sessionIDOf({ grant, session }: Caller): string | undefined {
  return session?.id ?? (grant.path && `/${grant.path}`);
}
