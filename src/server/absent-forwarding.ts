import { type Forwarding, ForwardingRefusal } from '../webhooks/forwarding/forwarding.js';

/** Stands in until webhooks/forwarding/create-forwarding.ts exists. */
export function createForwarding(_options: object): Forwarding {
  function refuse(): never {
    throw new ForwardingRefusal('This build cannot forward.');
  }
  return {
    route: async (upgrade) => upgrade.refuse(503, 'This build cannot forward.'),
    findAttachment: async () => undefined,
    checkTarget: refuse,
    start: refuse,
    list: async () => [],
    status: async () => undefined,
    stop: async () => undefined,
    listHolds: async () => [],
    skip: refuse,
    close: async () => {},
  };
}
