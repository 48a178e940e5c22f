// The upstream for a remote server at which each user has their own account.

import type { Family } from '../../../mcp/protocol.js';
import { EMPTY_RESULT } from '../../../mcp/request.js';
import { BaseUpstream } from '../../base-upstream.js';
import type { MCPUpstream } from '../../mcp/mcp-upstream.js';
import type { Connection, Listing, Requester, ResourceListener, Subscription } from '../../upstream.js';
import { PLACEHOLDER_HANDSHAKE, type UserAccounts } from '../../user-accounts.js';
import { type AccountContext, dial, requireLinkedAccount, sendAsUser } from './account-calls.js';
import { type AccountOptions, UserAccount } from './user-account.js';

/**
 * A remote server at which each user has their own account. It has no connection, list or fault of its own, so
 * nothing that one account yields can show to another user.
 */
export class AccountsUpstream extends BaseUpstream {
  readonly #server: string;
  readonly #options: AccountOptions;
  readonly #byUser = new Map<string, UserAccount>();
  /** A grant's entry is undefined while the store is asked whose it is. */
  readonly #byGrant = new Map<string, UserAccount | undefined>();
  readonly #stopWatching: () => void;

  readonly accounts: UserAccounts = {
    discoverGrant: (grantID) => {
      if (this.#byGrant.has(grantID)) return;
      this.#byGrant.set(grantID, undefined);
      this.#loadGrant(grantID).catch(() => this.#byGrant.get(grantID) ?? this.#byGrant.delete(grantID));
    },
    load: async (grantID, userID) => {
      const account = this.#findAccount(grantID, userID);
      await account?.sync();
      await account?.linked?.started;
    },
    admit: async (holder, request, state) => {
      const context = await this.#loadContext(holder);
      return context && requireLinkedAccount(context, request, { state, isFirst: state === undefined });
    },
  };

  constructor(server: string, options: Omit<AccountOptions, 'onChange'>) {
    super(options.clock, { state: 'idle' });
    this.#server = server;
    this.#options = { ...options, onChange: () => this.announce() };
    // Should this read fail, the user's next call or list reads again.
    this.#stopWatching = options.links.watch((userID) =>
      this.#byUser
        .get(userID)
        ?.sync()
        .catch(() => {}),
    );
  }

  listByGrant = (): Map<string, Listing> =>
    new Map([...this.#byUser.values()].flatMap((account) => account.listByGrant()));
  freshen = (family: Family, grantID: string): Promise<void> | undefined =>
    this.#upstreamOf(grantID)?.freshen(family, grantID);

  conceal(secrets: readonly string[]): void {
    for (const { linked } of this.#byUser.values()) linked?.upstream.conceal(secrets);
  }

  restart(): void {
    for (const { linked } of this.#byUser.values()) linked?.upstream.restart();
  }

  protected async getConnection(requester: Requester): Promise<Connection | undefined> {
    const context = await this.#loadContext(requester);
    if (!context) return undefined;
    const dialled = await dial(context);
    if (this.isClosed) return undefined;
    return {
      handshake: dialled.connection?.handshake ?? PLACEHOLDER_HANDSHAKE,
      call: (call) => sendAsUser(context, dialled, call),
    };
  }

  /** It ends with its link. The grant's lists then change, and whoever follows a resource subscribes again. */
  subscribe(requester: Requester, uri: string, listener: ResourceListener): Subscription {
    const subscription = this.#upstreamOf(requester.grantID)?.subscribe(requester, uri, listener);
    return subscription ?? { accepted: Promise.resolve(EMPTY_RESULT), stop() {} };
  }

  release(grantID: string): void {
    const account = this.#byGrant.get(grantID);
    this.#byGrant.delete(grantID);
    if (!account) return;
    account.grants.delete(grantID);
    account.linked?.upstream.release(grantID);
    if (account.grants.size === 0) this.#closeAccount(account);
    this.announce();
  }

  protected async stop(): Promise<void> {
    this.#stopWatching();
    for (const account of this.#byUser.values()) this.#closeAccount(account);
    await this.waitForClosing();
  }

  async #loadGrant(grantID: string): Promise<void> {
    const userID = await this.#options.links.findUserOf(grantID);
    if (userID === undefined) this.#byGrant.delete(grantID);
    else if (this.#byGrant.has(grantID)) await this.#findAccount(grantID, userID)?.sync();
  }

  async #loadContext(requester: Requester): Promise<AccountContext | undefined> {
    const account =
      requester.userID === undefined ? undefined : this.#findAccount(requester.grantID, requester.userID);
    if (!account) return undefined;
    await account.sync();
    return {
      server: this.#server,
      account,
      requester,
      page: () => this.#options.links.pageFor(account.userID),
    };
  }

  #findAccount(grantID: string, userID: string): UserAccount | undefined {
    if (this.isClosed) return undefined;
    const account = this.#byUser.get(userID) ?? new UserAccount(userID, this.#options);
    if (account.grants.has(grantID)) return account;
    this.#byUser.set(userID, account);
    this.#byGrant.set(grantID, account);
    account.grants.add(grantID);
    if (account.linked) this.announce();
    return account;
  }

  #upstreamOf(grantID: string): MCPUpstream | undefined {
    return this.#byGrant.get(grantID)?.linked?.upstream;
  }

  #closeAccount(account: UserAccount): void {
    this.#byUser.delete(account.userID);
    this.trackClosing(account.close());
  }
}
