import type { Edge } from '../../endpoint/exchange.js';
import type { Store } from '../../store/store.js';
import type { Replicas } from '../bus/replicas.js';

/** One replica's edge, and its way to the others. */
export interface SpreadContext extends Omit<Edge, 'spread' | 'sessions'> {
  readonly replicas: Replicas;
  readonly store: Store;
}
