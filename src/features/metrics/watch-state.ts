import { Gauge, type Registry } from 'prom-client';
import type { Services } from '../../auth/services.js';
import { listAsks } from '../../gateway/asks/ask-store.js';
import type { Catalog } from '../../gateway/catalog.js';
import type { ServerState } from '../../gateway/upstream-records.js';

const STATES: readonly ServerState[] = ['starting', 'ready', 'idle', 'offline', 'disabled'];

/** Read at each scrape, so that a server that a reload has removed is gone from the next. */
export function watchServers(registry: Registry, catalog: Catalog): void {
  new Gauge({
    name: 'gatehouse_server_state',
    help: '1 for the state that a server is in, and 0 for the others.',
    labelNames: ['server', 'state'],
    registers: [registry],
    collect() {
      this.reset();
      for (const server of catalog.describe())
        for (const state of STATES) this.set({ server: server.name, state }, Number(server.state === state));
    },
  });
}

export function watchAsks(registry: Registry, { store, clock }: Services): void {
  new Gauge({
    name: 'gatehouse_waiting_asks',
    help: 'Held calls that wait for a decision. NaN while the store cannot be read.',
    registers: [registry],
    async collect() {
      // A failing store is when the other figures are needed most, so it must not fail the scrape.
      const asks = await listAsks(store.db, clock.now()).catch(() => undefined);
      this.set(asks?.length ?? Number.NaN);
    },
  });
}
