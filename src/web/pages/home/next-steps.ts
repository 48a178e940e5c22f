// This module finds what a new user has yet to set up.
import { listVisibleGrants } from '../../../admin/grant-listings.js';
import { listPasskeys } from '../../../auth/login/passkeys.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import type { PageContext } from '../../context.js';
import { CONNECT_PATH } from '../connect/routes.js';

export interface Step {
  readonly title: string;
  readonly text: string;
  /** A step is taken either on a page or with a command. */
  readonly href?: string;
  readonly command?: string;
}

const ADD_SERVERS: Step = {
  title: 'Add your servers',
  text: 'This command imports the servers that your clients already use.',
  command: 'gatehouse servers import',
};
const CONNECT: Step = {
  title: 'Connect a client',
  text: 'Claude, Cursor, Codex or any other client gets your servers through one URL.',
  href: CONNECT_PATH,
};
const ADD_PASSKEY: Step = {
  title: 'Add a passkey',
  text: 'You can then sign in by fingerprint, face or PIN, without a link.',
  href: '/dashboard/account',
};
const GO_PUBLIC: Step = {
  title: 'Get a public URL',
  text: 'Your phone, claude.ai and ChatGPT cannot reach this machine without one.',
  href: `${CONNECT_PATH}#public-url`,
};

/** Lists the steps that are left, in the order to take them. A viewer can take none. */
export async function listSetupSteps(
  { services, catalog }: PageContext,
  session: SessionUser,
): Promise<Step[]> {
  const { level } = session.user;
  if (level === 'viewer') return [];
  const { rows: grants } = await listVisibleGrants(services, session, { before: undefined });
  const passkeys = await listPasskeys(services, session.userID);
  return [
    level === 'admin' && catalog.servers.length === 0 && ADD_SERVERS,
    grants.length === 0 && CONNECT,
    passkeys.length === 0 && ADD_PASSKEY,
    level === 'admin' && services.publicSite.isLoopback && GO_PUBLIC,
  ].filter((step) => step !== false);
}
