// This module finds the state of a user's account at each server that needs one.
import { mayReach } from '../../../access/grants/grant.js';
import type { User } from '../../../access/users/user.js';
import { type OAuthServer, usesOAuth } from '../../../admin/servers/sign-in.js';
import { findCredentials, type StoredCredentials } from '../../../upstreams/http/oauth/credential-store.js';
import type { PageContext } from '../../../web/context.js';

/** This is what a page may know of one user's account at one server. */
export interface OwnAccount {
  readonly server: string;
  /** Only the host is shown, because the rest of the server's URL may hold a secret. */
  readonly host: string;
  readonly state: 'unlinked' | 'linked' | 'ended';
  readonly linkedAt: number | undefined;
  /** A server that the user's ceiling no longer reaches is shown only so that they can unlink it. */
  readonly mayLink: boolean;
}

export function listAccountServers({ catalog }: PageContext): OAuthServer[] {
  return catalog.servers.flatMap(({ running }) =>
    running && usesOAuth(running.config) && running.config.account === 'user' ? running.config : [],
  );
}

export function mayLink({ catalog }: PageContext, { ceilings }: User, server: string): boolean {
  return mayReach({ rules: [{ kind: 'everything' }], ceilings }, server, catalog.profiles);
}

export async function listOwnAccounts(context: PageContext, user: User): Promise<OwnAccount[]> {
  const accounts = listAccountServers(context).map(async (server) => {
    const stored = await findCredentials(context.services, server, user.id);
    return {
      server: server.name,
      host: new URL(server.url).host,
      state: stateOf(stored),
      linkedAt: stored?.link?.at,
      mayLink: mayLink(context, user, server.name),
    };
  });
  return (await Promise.all(accounts)).filter((account) => account.mayLink || account.state !== 'unlinked');
}

function stateOf(stored: StoredCredentials | undefined): OwnAccount['state'] {
  if (!stored) return 'unlinked';
  return stored.tokens ? 'linked' : 'ended';
}
