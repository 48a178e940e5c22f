// One user's account at a remote server, and the connections that are made with it.
import type { Cancellation } from '../../../mcp/cancellation.js';
import { type Clock, within } from '../../../platform/clock.js';
import type { MCPUpstream } from '../../mcp/mcp-upstream.js';
import type { Listing } from '../../upstream.js';
import type { Credentials } from '../endpoint.js';
import type { AccountLinks } from '../oauth/account-links.js';

export interface AccountOptions {
  readonly links: AccountLinks;
  readonly clock: Clock;
  start(userID: string, credentials: Credentials): MCPUpstream;
  onChange(): void;
}

/** The connections that are made under one link. */
export interface Linked {
  readonly id: string;
  readonly upstream: MCPUpstream;
  /** Resolves once its first lists have come or failed, or a client could wait no longer. */
  readonly started: Promise<unknown>;
  readonly calls: Set<Promise<unknown>>;
  forgetTokens(): void;
}

/** This is under the 10 s that the most hurried clients allow for a list. */
const START_WAIT_MS = 7000;

/** One user's link to one server. Nothing in it is shared with another user, not even a socket. */
export class UserAccount {
  readonly userID: string;
  readonly grants = new Set<string>();
  /** This is undefined while they have no live link. */
  linked: Linked | undefined;
  readonly #options: AccountOptions;
  readonly #waiting = new Set<() => void>();
  /** The upstreams of earlier links, until they have closed. */
  readonly #retiring = new Set<MCPUpstream>();
  #readsStarted = 0;
  #latestRead = 0;
  #isClosed = false;

  constructor(userID: string, options: AccountOptions) {
    this.userID = userID;
    this.#options = options;
  }

  /** Reads the link from the store. Each call does so, so that an unlink holds before its event arrives. */
  async sync(): Promise<void> {
    const read = ++this.#readsStarted;
    const link = await this.#options.links.find(this.userID);
    if (read < this.#latestRead || this.#isClosed) return;
    this.#latestRead = read;
    if (!link) for (const upstream of this.#retiring) void this.#retire(upstream);
    const id = link?.isLive ? link.id : undefined;
    const before = this.linked;
    if (id === before?.id) return;

    this.linked = id === undefined ? undefined : this.#start(id);
    if (before) {
      before.forgetTokens();
      // Where the link has only died, each call that is under way must hear its own refusal to be asked again.
      void this.#retire(before.upstream, link ? before.calls : []);
    }
    this.#options.onChange();
    for (const wake of this.#waiting) wake();
  }

  /** Waits until the user has a link other than the one that was refused. */
  async awaitLink(refusedID: string | undefined, ms: number, cancellation: Cancellation): Promise<void> {
    let wake = (): void => {};
    const woken = new Promise<void>((resolve) => {
      wake = () => void ((this.#isClosed || (this.linked && this.linked.id !== refusedID)) && resolve());
      cancellation.onCancel(() => resolve());
    });
    this.#waiting.add(wake);
    wake();
    await within(this.#options.clock, ms, woken);
    this.#waiting.delete(wake);
    await this.sync();
  }

  listByGrant(): [string, Listing][] {
    const upstream = this.linked?.upstream;
    const own = upstream?.listByGrant();
    return [...this.grants].flatMap((grantID) => {
      const listing = own?.get(grantID) ?? upstream?.list();
      return listing ? [[grantID, listing]] : [];
    });
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.linked) this.#retiring.add(this.linked.upstream);
    this.linked = undefined;
    for (const wake of this.#waiting) wake();
    await Promise.all([...this.#retiring].map((upstream) => this.#retire(upstream)));
  }

  #start(id: string): Linked {
    const { links, clock, start, onChange } = this.#options;
    const credentials = links.credentialsFor(this.userID, id);
    const upstream = start(this.userID, credentials);
    upstream.listen(() => this.linked?.upstream === upstream && onChange());
    const settled = new Promise<void>((resolve) =>
      upstream.listen(() => upstream.status().state !== 'starting' && resolve()),
    );
    const started = within(clock, START_WAIT_MS, settled);
    return { id, upstream, started, calls: new Set(), forgetTokens: credentials.forget };
  }

  async #retire(upstream: MCPUpstream, calls: Iterable<Promise<unknown>> = []): Promise<void> {
    this.#retiring.add(upstream);
    await Promise.all(calls);
    await upstream.close();
    this.#retiring.delete(upstream);
  }
}
