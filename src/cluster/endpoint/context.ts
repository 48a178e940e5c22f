// This is what the shared parts of the MCP endpoint are given.
import type { MCPEndpoint } from '../../endpoint/context.js';
import type { Store } from '../../store/store.js';
import type { Replicas } from '../bus/replicas.js';

/** One replica's edge, and its way to the others. */
export interface SpreadContext extends Omit<MCPEndpoint, 'spread' | 'sessions'> {
  readonly replicas: Replicas;
  readonly store: Store;
}
