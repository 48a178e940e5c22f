// Connects the sandboxes' proxies to the store: the hosts that admins have allowed, and the record of refusals.
import { isHostAllowed, recordRefusedHost } from '../../admin/servers/hosts.js';
import type { Clock } from '../../platform/clock.js';
import type { Notify } from '../../platform/notifier.js';
import { quote } from '../../platform/text.js';
import type { Store } from '../../store/store.js';
import type { HostRecords } from '../../upstreams/stdio/sandbox/network/network.js';

export function createHostRecords(
  context: { store: Store; clock: Clock },
  notify: Notify,
  origin: string,
): HostRecords {
  const { store } = context;
  return {
    isAllowed: (server, destination) => isHostAllowed(store.db, server, destination),
    async recordRefusal(server, refusal) {
      if (!(await recordRefusedHost(context, server, refusal))) return;
      const { host, port } = refusal.destination;
      const title = `The sandbox of server ${quote(server)} refused port ${port} of ${host}`;
      notify({ event: 'host-refused', title, link: `${origin}/dashboard/waiting` });
    },
    onRemoved: (listener) => store.subscribe('host-removed', (payload) => listener(JSON.parse(payload))),
  };
}
