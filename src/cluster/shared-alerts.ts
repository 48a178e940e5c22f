// Several replicas may notice one problem with a server. This module lets only the first of them send the alert.
import type { Notice, Notify } from '../platform/notifier.js';
import type { ClusterContext } from './bus/replicas.js';
import { openRpc } from './bus/rpc.js';

export function createSharedAlertSender({ replicas, store, clock }: ClusterContext, notify: Notify) {
  /** This maps the title of each alert that was raised here to a check of whether its problem lasts. */
  const raised = new Map<string, () => boolean>();
  const rpc = openRpc({
    replicas,
    clock,
    subject: 'alert',
    handle: (title: string) => raised.get(title)?.() ?? false,
  });

  return (notice: Notice, isOngoing: () => boolean): void => {
    for (const [title, lasts] of raised) if (title === notice.title || !lasts()) raised.delete(title);
    void store
      .withLock('alerts', async () => {
        const replies = await rpc.callAll(notice.title);
        raised.set(notice.title, isOngoing);
        return [...replies.values()].includes(true);
      })
      // It is better to send an alert twice than never.
      .catch(() => false)
      .then((wasSent) => wasSent || notify(notice));
  };
}
