// `gatehouse stdio` serves a local client on stdin and stdout, under a grant that lasts as long as the process.

import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { findServing } from '../../admin/installation.js';
import { type KnownServers, loadKnownServers } from '../../admin/known-servers.js';
import { validateRule } from '../../admin/rules.js';
import { syncServers } from '../../admin/servers/identity-sync.js';
import { holdLocalGrant, type LocalGrant } from '../../auth/local-grants.js';
import { pointsAtGateway } from '../../config/clients/gateway-entry.js';
import type { Config, ServerEntry } from '../../config/config.js';
import { IMPLEMENTATION } from '../../mcp/protocol.js';
import { systemClock as clock, within } from '../../platform/clock.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { openServiceOutput } from '../../platform/service-output.js';
import { quote } from '../../platform/text.js';
import { openStore } from '../../store/open-store.js';
import type { Store } from '../../store/store.js';
import { endOrphans } from '../../upstreams/stdio/orphans.js';
import { readRules } from '../support/rules.js';
import { STOP_SIGNALS } from '../support/stop-signals.js';
import { Bridge } from './bridge.js';
import { ClientPipe } from './client-pipe.js';
import { createGateways } from './gateways.js';

/** A script may pipe its requests in and close stdin at once, so their answers get this long to arrive. */
const LAST_ANSWERS_MS = 5000;

/** Clients follow SIGTERM with SIGKILL after 2 s, which would leave a stubborn server running. */
const SIGNALLED_STOP_MS = 1500;

export async function stdio(config: Config, options: { allow?: string[]; search?: boolean }): Promise<void> {
  await refuseLoop(config, process.stdin);
  const signalled = watchSignals();
  const output = openServiceOutput('text');
  await endOrphans({ dataDir: config.dataDir, clock, output });
  // stdout is the client's, so what is meant for a person goes to stderr.
  const aside: Output = { ...output, say: (line) => output.warn(line.replace(/^gatehouse: /, '')) };
  const store = await openStore(config.dataDir, clock, config.databaseUrl);
  try {
    await syncServers(store, config, aside);
    const serving = await findServing(store);
    const known = await loadKnownServers({ store, config, serving });
    const grant = await holdLocalGrant(
      { store, clock, dataDir: config.dataDir },
      {
        rules: readRules(dropRemovedServers(options.allow ?? ['*'], known, aside), known, aside),
        parentSession: process.env.ATC_SESSION_ID || undefined,
        search: options.search,
      },
    );
    await serveClient(config, store, grant, aside, signalled);
  } finally {
    await store.close();
  }
}

/** The flag is written in a client's file, and removing one server must not cost that client the others. */
function dropRemovedServers(
  rules: readonly string[],
  known: KnownServers,
  output: Output,
): readonly string[] {
  const removed = rules.filter((rule) => validateRule(rule, known).kind === 'unknown server');
  if (removed.length === rules.length) return rules;
  for (const rule of removed)
    output.warn(`warning: the rule ${quote(rule)} names no known server, and is left out.`);
  return rules.filter((rule) => !removed.includes(rule));
}

async function serveClient(
  config: Config,
  store: Store,
  grant: LocalGrant,
  output: Output,
  signalled: Promise<void>,
): Promise<void> {
  const pipe = new ClientPipe(process, config.limits.requestBytes);
  const gateways = createGateways({ config, store, grant, env: process.env, clock, output });
  const bridge = new Bridge({ pipe, gateways, limits: config.limits, clock, output });
  const revoked = new Promise<string>((resolve) => {
    store.subscribe('grant-ended', (id) => id === grant.id && resolve(`grant ${id} was revoked.`));
  });
  let fault: string | undefined;
  try {
    const finished = pipe.ended.then(() => within(clock, LAST_ANSWERS_MS, bridge.settled()));
    fault =
      (await Promise.race([
        bridge.start().then(() => finished),
        finished,
        pipe.broken,
        signalled,
        revoked,
      ])) ?? undefined;
  } finally {
    pipe.stopReading();
    const closed = bridge.close(fault ?? '"gatehouse stdio" is stopping.');
    await grant.drop().finally(() => closed);
  }
  if (fault) throw new OperatorError(fault);
}

function watchSignals(): Promise<void> {
  return new Promise((resolve) => {
    for (const signal of STOP_SIGNALS) {
      process.on(signal, () => {
        // Exiting also kills every child's process group.
        setTimeout(() => process.exit(), SIGNALLED_STOP_MS).unref();
        resolve();
      });
    }
  });
}

/**
 * A client's own file can be the config, and then it lists this command. Started as one of those servers, it
 * would start them all again, without end. The first message tells, since a gateway names itself in it.
 */
async function refuseLoop({ servers, path }: Config, stdin: Readable): Promise<void> {
  if (!servers.some(runsThisCommand)) return;
  await once(stdin, 'readable');
  const first: Buffer | null = stdin.read();
  if (!first) return;
  stdin.unshift(first);
  if (!first.includes(JSON.stringify(IMPLEMENTATION))) return;
  stdin.destroy();
  throw new OperatorError(
    `a gateway cannot be one of its own servers. Remove the entry that runs "gatehouse stdio" from ${path}.`,
    2,
  );
}

function runsThisCommand(server: ServerEntry): boolean {
  if (server.kind !== 'stdio') return false;
  const entry = new Map(Object.entries({ command: server.command, args: server.args }));
  return pointsAtGateway(entry, [], { env: {}, projectDir: server.cwd });
}
