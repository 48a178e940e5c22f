// This is what the shared implementations in this folder are given.
import type { Clock } from '../platform/clock.js';
import type { Store } from '../store/store.js';
import type { Replicas } from './bus/replicas.js';

export interface ClusterContext {
  readonly replicas: Replicas;
  readonly store: Store;
  readonly clock: Clock;
}
