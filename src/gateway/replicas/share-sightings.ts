import type { Replicas } from '../../store/replicas/replicas.js';
import type { PinBook } from '../pins/pin-book.js';
import { Mailbox } from './mailbox.js';

/**
 * Keeps a definition waiting for as long as any replica is offered it, since their copies of a server may differ.
 * Returns the way to stop.
 */
export function shareSightings(replicas: Replicas, pins: PinBook): () => void {
  const mailbox = new Mailbox<string>(replicas, 'calls', 'withdrawn');
  pins.onWithdrawn = (server) => mailbox.broadcast(server);
  const stops = [
    mailbox.receive((server) => pins.remind(server, { isReminder: true })),
    replicas.watch((_, isPresent) => {
      for (const server of pins.servers) pins.remind(server, { isReminder: isPresent });
    }),
  ];
  return () => stops.forEach((stop) => void stop());
}
