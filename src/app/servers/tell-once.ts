// Keeps several replicas from sending the same alert.

import type { Replicas } from '../../cluster/bus/replicas.js';
import { openRpc } from '../../cluster/bus/rpc.js';
import type { Clock } from '../../platform/clock.js';
import type { Notice, Notify } from '../../platform/notifier.js';
import type { Store } from '../../store/store.js';

export interface TellOnceOptions {
  readonly notify: Notify;
  readonly replicas?: Replicas | undefined;
  readonly store: Store;
  readonly clock: Clock;
}

/** Sends a notice unless another replica already knows of the same trouble. `isKnown` answers for this one. */
export type TellOnce = (notice: Notice, isKnown: () => boolean) => void;

export function createTellOnce({ notify, replicas, store, clock }: TellOnceOptions): TellOnce {
  if (!replicas) return (notice) => notify(notice);
  const told = new Map<string, () => boolean>();
  const inquiries = openRpc({
    replicas,
    clock,
    subject: 'alert',
    handle: (title: string) => told.get(title)?.() ?? false,
  });

  return (notice, isKnown) => {
    for (const [title, lasts] of told) if (title === notice.title || !lasts()) told.delete(title);
    void store
      .withLock('alerts', async () => {
        const replies = await inquiries.callAll(notice.title);
        told.set(notice.title, isKnown);
        return [...replies.values()].includes(true);
      })
      // Better twice than never.
      .catch(() => false)
      .then((wasTold) => wasTold || notify(notice));
  };
}
