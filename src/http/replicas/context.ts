import type { Replicas } from '../../store/replicas/replicas.js';
import type { Store } from '../../store/store.js';
import type { Edge } from '../exchange.js';

/** One replica's edge, and its way to the others. */
export interface SpreadContext extends Omit<Edge, 'spread' | 'sessions'> {
  readonly replicas: Replicas;
  readonly store: Store;
}
