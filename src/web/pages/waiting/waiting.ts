// This module finds the held calls, refused hosts and changed tools that wait for a user.
import { maySeePins } from '../../../access/users/levels.js';
import { listVisibleHeldCalls } from '../../../admin/held-calls.js';
import { listWaitingPinDigests } from '../../../admin/pins.js';
import { listHosts, type ServerHost } from '../../../admin/servers/hosts.js';
import type { SessionUser } from '../../../auth/login/sessions.js';
import type { PageContext } from '../../context.js';

export type WaitingCounts = Readonly<Record<'calls' | 'hosts' | 'changes', number>>;

export async function countWaitingByKind(context: PageContext, session: SessionUser): Promise<WaitingCounts> {
  return {
    calls: (await listVisibleHeldCalls(context.services, session)).length,
    hosts: (await listWaitingHosts(context, session)).length,
    changes: (await listWaitingDigests(context, session)).length,
  };
}

/** Gives the number beside "Waiting" in the navigation. */
export async function countWaiting(context: PageContext, session: SessionUser): Promise<number> {
  const { calls, hosts, changes } = await countWaitingByKind(context, session);
  return calls + hosts + changes;
}

/** Lists one digest for each changed tool. Every page needs this, so it works out no diff. */
export async function listWaitingDigests({ services }: PageContext, session: SessionUser): Promise<string[]> {
  return maySeePins(session) ? listWaitingPinDigests(services, services.setup.commandLine) : [];
}

/** Hosts are part of a server's config, so only admins see them here. */
export async function listWaitingHosts(
  { services, catalog }: PageContext,
  { user }: SessionUser,
): Promise<ServerHost[]> {
  if (user.level !== 'admin') return [];
  const hosts = await listHosts(
    services,
    catalog.servers.flatMap(({ running }) => running?.config ?? []),
  );
  return hosts.filter(({ state }) => state === 'refused');
}
