// The users' own sign-ins to one remote server.
import type { HTTPServerConfig } from '../../../config/config.js';
import type { Keyring } from '../../../store/keyring.js';
import type { Credentials } from '../endpoint.js';
import type { OAuthContext } from './context.js';
import { findCredentials, replaceTokens, type StoredCredentials } from './credential-store.js';
import { createTokenRefresher, type TokenRefresher } from './token-refresher.js';

export const ACCOUNTS_PATH = '/dashboard/accounts';
export const LINK_PATH = `${ACCOUNTS_PATH}/link`;

/** Whom a link to the page was given to. It grants nothing: the page needs that user's own session. */
interface Invitation {
  readonly userID: string;
  readonly server: string;
}

export function openInvitation(keyring: Keyring, sealed: string): Invitation | undefined {
  const text = keyring.sealer('upstream-link').open(sealed);
  return text === undefined ? undefined : JSON.parse(text);
}

export class AccountLinks {
  readonly #config: HTTPServerConfig;
  readonly #context: OAuthContext;

  constructor(config: HTTPServerConfig, context: OAuthContext) {
    this.#config = config;
    this.#context = context;
  }

  /** Returns undefined if the user has not linked. A link that is not live has ended, and must be made again. */
  async find(userID: string): Promise<{ id: string; isLive: boolean } | undefined> {
    const stored = await findCredentials(this.#context, this.#config, userID);
    return stored && { id: idOf(stored), isLive: stored.tokens !== undefined };
  }

  async findUserOf(grantID: string): Promise<string | undefined> {
    const grant = await this.#context.store.db
      .selectFrom('grants')
      .select('userId')
      .where('id', '=', grantID)
      .where('endedAt', 'is', null)
      .executeTakeFirst();
    return grant?.userId;
  }

  /** These serve only that link. The user's next link may be another account, which must not continue these sessions. */
  credentialsFor(userID: string, linkID: string): Credentials & TokenRefresher {
    const context = this.#context;
    const { name } = this.#config;
    const find = async (): Promise<StoredCredentials | undefined> => {
      const stored = await findCredentials(context, this.#config, userID);
      return stored && idOf(stored) === linkID ? stored : undefined;
    };
    const warn = (cause: string): void =>
      context.output.warn(`the link of user "${userID}" to server "${name}" has ended, because ${cause}`);
    const tokens = createTokenRefresher(this.#config, context, {
      lock: `upstream-refresh:${JSON.stringify([userID, name])}`,
      find,
      onEnded: (error) => warn(`its authorization server refused to renew it (${error})`),
      async onRefused() {
        const stored = await find();
        if (stored?.tokens && !stored.tokens.refresh && (await replaceTokens(context, stored, undefined)))
          warn('the server refused its token, which cannot be renewed');
      },
    });
    return { ...tokens, advice: 'Its user must link their account again' };
  }

  /** Returns the page on which this user links, or undefined if the gateway serves no pages. */
  pageFor(userID: string): string | undefined {
    const { pagesOrigin, keyring } = this.#context;
    if (!pagesOrigin) return undefined;
    const invitation: Invitation = { userID, server: this.#config.name };
    return `${pagesOrigin}${LINK_PATH}?for=${keyring.sealer('upstream-link').seal(JSON.stringify(invitation))}`;
  }

  /** Tells of each user whose link was made, dropped or ended, in any process. Returns the way to stop. */
  watch(listener: (userID: string) => void): () => void {
    return this.#context.store.subscribe('upstream-account-changed', (payload) => {
      const [userID, server] = JSON.parse(payload);
      if (server === this.#config.name) listener(userID);
    });
  }
}

/** The owner's may be a shared sign-in from before the server had an account for each user. */
function idOf({ link }: StoredCredentials): string {
  return link?.id ?? 'shared';
}
