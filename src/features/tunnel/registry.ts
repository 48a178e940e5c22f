// The registry keeps the running servers in step with the stored tunnels, which any process can create or revoke.

import { addTunnels, listTunnels, type Tunnel } from '../../admin/servers/tunnels.js';
import type { Services } from '../../auth/services.js';
import type { Config, ServerEntry } from '../../config/config.js';
import type { Timer } from '../../platform/clock.js';
import { messageOf } from '../../platform/operator-error.js';
import type { Listing } from '../../upstreams/upstream.js';
import type { RunningServers } from '../feature.js';
import { CLOSE } from './close-codes.js';
import { closeIfRevoked } from './revocation.js';
import type { TunnelEndpoint } from './tunnel-upstream.js';

/** Where a stored tunnel's socket goes, or why it has nowhere to go. */
type TunnelSlot =
  | { readonly kind: 'served'; readonly upstream: TunnelEndpoint; earlier(): Listing | undefined }
  | { readonly kind: 'disabled' | 'unserved'; readonly cause: string };

export const INBOX_SHADOWED = {
  problem: 'the webhook inbox is off, because a tunnel has the name "webhooks"',
  fix: 'Give that service a tunnel of another name, and run "gatehouse tunnels revoke webhooks".',
};

const RETRY_MS = 1000;

export class TunnelRegistry {
  readonly #services: Services;
  /** Under `serve -- COMMAND` the config is not read, so a tunnel would run without its entry's safeguards. */
  readonly #isOff: boolean;
  /** The tunnels whose change could not be read, and is tried again. */
  readonly #unread = new Set<string>();
  #servers: RunningServers | undefined;
  #configured: readonly ServerEntry[] = [];
  #tunnels: readonly Tunnel[] = [];
  /** A read of the tunnels that has not begun, and so serves everyone who asks for one. */
  #nextRead: Promise<void> | undefined;
  #retry: Timer | undefined;
  #unsubscribe: (() => void) | undefined;
  #isInboxShadowed = false;

  constructor(config: Config, services: Services) {
    this.#services = services;
    this.#isOff = Boolean(config.commandLine);
  }

  async attach(servers: RunningServers): Promise<void> {
    this.#servers = servers;
    this.#unsubscribe = this.#services.store.subscribe('tunnels-changed', (name) => this.#onChanged(name));
    this.#tunnels = await this.#list();
  }

  detach(): void {
    this.#unsubscribe?.();
    this.#unsubscribe = undefined;
    this.#retry?.stop();
  }

  /** Returns the config's servers and the tunnels. It disconnects each service that the config has disabled. */
  addTo(configured: readonly ServerEntry[]): ServerEntry[] {
    this.#configured = configured;
    for (const { name } of configured.filter(isDisabledTunnel))
      void this.#findEndpoint(name)?.disconnect(CLOSE.archived, 'it was disabled in the config');
    const entries = addTunnels(configured, this.#tunnels);
    const isShadowed = configured.some((entry) => entry.kind === 'webhooks' && !entries.includes(entry));
    if (isShadowed && !this.#isInboxShadowed)
      this.#services.output.warn(`warning: ${INBOX_SHADOWED.problem}. ${INBOX_SHADOWED.fix}`);
    this.#isInboxShadowed = isShadowed;
    return entries;
  }

  async findSlot(name: string, createdAt: number): Promise<TunnelSlot> {
    if (this.#isOff) return { kind: 'unserved', cause: '"serve -- COMMAND" serves that command alone' };
    // A service may dial before the event that reports its tunnel has reached this process.
    if (!this.#tunnels.some((tunnel) => tunnel.name === name && tunnel.createdAt === createdAt))
      await this.#read();
    if (this.#findEndpoint(name)?.config.createdAt !== createdAt) await this.#servers?.idle();
    const upstream = this.#findEndpoint(name);
    if (upstream?.config.createdAt === createdAt)
      return { kind: 'served', upstream, earlier: () => this.#servers?.findListing(name) };

    const entry = this.#configured.find((configured) => configured.name === name);
    if (entry?.kind === 'disabled' && entry.isTunnel) return { kind: 'disabled', cause: entry.cause };
    if (entry?.kind === 'broken') return { kind: 'unserved', cause: entry.cause };
    const cause =
      entry && entry.kind !== 'tunnel'
        ? 'a server of another type has its name in the config. Rename that server, or revoke the tunnel'
        : 'it has just been revoked';
    return { kind: 'unserved', cause };
  }

  #onChanged(name: string): void {
    const { clock, output } = this.#services;
    // The socket is closed first and outside the queue, which may be waiting for a slow child process to stop.
    this.#checkToken(name)
      .then(() => this.#read())
      .catch((error) => {
        this.#unread.add(name);
        if (this.#retry || !this.#unsubscribe) return;
        output.warn(`the tunnels could not be read: ${messageOf(error)}`);
        this.#retry = clock.after(RETRY_MS, () => {
          const names = [...this.#unread];
          this.#unread.clear();
          this.#retry = undefined;
          for (const changed of names) this.#onChanged(changed);
        });
      });
  }

  async #read(): Promise<void> {
    this.#nextRead ??= this.#servers?.reconcile(async () => {
      this.#nextRead = undefined;
      const tunnels = await this.#list();
      const kept = new Map(tunnels.map(({ name, createdAt }) => [name, createdAt]));
      for (const { name, createdAt } of this.#tunnels)
        if (kept.get(name) !== createdAt) await this.#checkToken(name);
      this.#tunnels = tunnels;
    });
    await this.#nextRead;
  }

  async #list(): Promise<Tunnel[]> {
    return this.#isOff ? [] : listTunnels(this.#services.store.db);
  }

  async #checkToken(name: string): Promise<void> {
    const link = this.#findEndpoint(name)?.link;
    if (link) await closeIfRevoked(this.#services.store.db, name, link);
  }

  #findEndpoint(name: string): TunnelEndpoint | undefined {
    const upstream = this.#servers?.findUpstream(name);
    return upstream && 'accept' in upstream ? (upstream as TunnelEndpoint) : undefined;
  }
}

function isDisabledTunnel(entry: ServerEntry): boolean {
  return entry.kind === 'disabled' && entry.isTunnel === true;
}
