// This module reports on a gateway from outside its process.
import { get } from 'node:http';
import { describeDestination, listSignIns, readCode } from '../auth/oauth/sign-ins.js';
import { Restrictions } from '../gateway/catalog/restrictions.js';
import { listServerRecords } from '../gateway/catalog/server-records.js';
import { quote } from '../platform/text.js';
import { VERSION } from '../platform/version.js';
import { listConfigProblems } from '../store/config-problems.js';
import { listServes } from '../store/presence.js';
import type { QueryContext } from './context.js';
import type { Installation } from './installation.js';
import { listServedServers } from './known-servers.js';
import { countWaitingPins } from './pins.js';
import { addTunnels, listTunnels } from './servers/tunnels.js';

const PROBE_MS = 5000;

/** The report is also what `gatehouse status --json` prints. */
export async function readStatus(installation: Installation) {
  const { store, config, serving, isRunning, serves } = installation;
  const records = await listServedServers(installation);
  const waitingPins = await countWaitingPins(installation, serving?.commandLine ?? '');
  const report = {
    version: isRunning && serving ? serving.version : VERSION,
    running: isRunning,
    // Of several replicas, the store has only the last one's address.
    problem: isRunning && serving && !config.databaseUrl ? await findProblem(serving.listening) : null,
    url: serving ? `${serving.origin}/mcp` : null,
    listening: isRunning && serving ? serving.listening : null,
    dataDir: config.dataDir,
    store: store.dialect,
    replicas: serves,
    configProblems: await listConfigProblems(store.db, await listServes(store, config.dataDir)),
    servers: records.map(({ name, state, toolCount, cause, confinement }) => ({
      id: name,
      state: isRunning || state === 'disabled' ? state : 'stopped',
      tools: toolCount,
      waitingPins: waitingPins.get(name) ?? 0,
      sandbox: confinement?.level,
      cause: (isRunning && cause) || null,
    })),
    signIns: await listWaitingSignIns(installation),
  };
  const warnings: string[] = [];
  for (const { name, listing } of records) {
    const entry = config.servers.find((server) => server.name === name);
    if (!listing || !entry || 'cause' in entry) continue;
    for (const problem of new Restrictions(entry, listing).listProblems())
      warnings.push(`server ${quote(name)} ${problem}`);
  }
  return { report, warnings };
}

/** Lists the servers of the config and the tunnels, each with its state in the running gateway. */
export async function listServers(installation: Installation) {
  const { config, isRunning } = installation;
  const { tunnels, records } = await readStoredServers(installation, '');
  return addTunnels(config.servers, tunnels).map((entry) => {
    const record = records.find(({ name }) => name === entry.name);
    const live = isRunning ? record : undefined;
    return {
      id: entry.name,
      type: 'cause' in entry ? null : entry.kind,
      state: live?.state ?? ('cause' in entry ? entry.kind : 'stopped'),
      tools: record?.toolCount ?? 0,
      cause: live?.cause ?? ('cause' in entry ? entry.cause : null),
    };
  });
}

/** A process that is stopped or hung still holds its data folder, so only an answer shows that it serves. */
function findProblem(listening: string): Promise<string | null> {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(PROBE_MS);
    // This uses node:http, because loading undici would take longer than the request.
    get(`${listening}/readyz`, { agent: false, signal }, (response) =>
      resolve(
        response.resume().statusCode === 503
          ? 'takes no calls. It is starting or stopping, or its log says why.'
          : null,
      ),
    ).on('error', () =>
      // Any other error says only that this command runs elsewhere, such as in another container.
      resolve(
        signal.aborted
          ? `does not answer at ${listening}. It may be stopped or hung, and the states below may be old.`
          : null,
      ),
    );
  });
}

async function listWaitingSignIns({ store: { db }, clock, openKeyring }: Installation) {
  const waiting = (await listSignIns(db, clock.now())).filter(({ cookieHash }) => cookieHash === null);
  if (waiting.length === 0) return [];
  const keyring = await openKeyring();
  return waiting.map((signIn) => ({
    id: signIn.id,
    code: readCode(keyring, signIn),
    client: signIn.clientName,
    returnsTo: describeDestination(signIn.request.redirectURI),
    expiresAt: new Date(signIn.expiresAt).toISOString(),
  }));
}

/** Reads what is stored about the servers of a config, or about the one that was given after `serve --`. */
export async function readStoredServers({ store: { db } }: QueryContext, commandLine: string) {
  return {
    tunnels: commandLine ? [] : await listTunnels(db),
    records: await listServerRecords(db, commandLine),
  };
}
