// This module keeps the replicas in agreement about which changed definitions wait for review.
import type { PinRegistry } from '../../gateway/pins/pin-registry.js';
import type { Database } from '../../store/store.js';
import { Mailbox } from '../bus/mailbox.js';
import type { Replicas } from '../bus/replicas.js';

/**
 * Keeps a definition waiting for as long as any replica is offered it, since their copies of a server may differ.
 * Returns the way to stop.
 */
export function sharePins(replicas: Replicas, db: Database, pins: PinRegistry): () => void {
  const mailbox = new Mailbox<string>(replicas, 'withdrawn');
  pins.onWithdrawn = (server) => mailbox.broadcast(server);

  /** A definition stops waiting if only a replica that has gone was offered it. */
  async function reviewWaiting(): Promise<void> {
    const rows = await db
      .selectFrom('pins')
      .select('server')
      .distinct()
      .where('state', '=', 'waiting')
      .execute();
    for (const { server } of rows) pins.remind(server, { isReminder: false });
  }

  const stops = [
    mailbox.receive((server) => pins.remind(server, { isReminder: true })),
    replicas.watch((_, isPresent) => {
      if (isPresent) for (const server of pins.servers) pins.remind(server, { isReminder: true });
      // It fails if this replica is the one that was cut off, and then has nothing to judge by.
      else reviewWaiting().catch(() => {});
    }),
  ];
  return () => stops.forEach((stop) => void stop());
}
