// `gatehouse status` shows the gateway's URL, each server's state and the sign-ins that wait for a code.
import { get } from 'node:http';
import { describeDestination, listSignIns, readCode } from '../../auth/oauth/sign-ins.js';
import type { Config } from '../../config/config.js';
import { Restrictions } from '../../gateway/catalog/restrictions.js';
import { listServerRecords } from '../../gateway/catalog/server-records.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { VERSION } from '../../platform/version.js';
import { listConfigProblems } from '../../store/config-problems.js';
import { describeDatabase } from '../../store/database-url.js';
import { openKeyring } from '../../store/keyring.js';
import { listServes } from '../../store/presence.js';
import { type Installation, withInstallation } from '../support/installation.js';
import { sayJSON, sayTable } from '../support/print.js';

const PROBE_MS = 5000;

export function status(config: Config, options: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const { store, serving, isRunning, serves } = installation;
    const records = serving ? await listServerRecords(store.db, serving.commandLine) : [];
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
      servers: records.map(({ name, state, toolCount, cause }) => ({
        id: name,
        state: isRunning || state === 'disabled' ? state : 'stopped',
        tools: toolCount,
        cause: (isRunning && cause) || null,
      })),
      signIns: await listWaiting(installation, config.dataDir),
    };
    for (const { name, listing } of records) {
      const entry = config.servers.find((server) => server.name === name);
      if (!listing || !entry || 'cause' in entry) continue;
      for (const problem of new Restrictions(entry, listing).listProblems())
        output.warn(`warning: server ${quote(name)} ${problem}`);
    }
    if (options.json) return sayJSON(output, report);

    // The store has the address of the replica that started last, which may be gone.
    const address = config.databaseUrl ? '' : `, listening on ${report.listening}`;
    if (report.problem) output.say(`Gatehouse ${report.version} is running, but ${report.problem}`);
    else
      output.say(
        isRunning
          ? `Gatehouse ${report.version} is serving ${report.url}${address}`
          : `Gatehouse ${VERSION} is not running.${report.url ? ` It last served ${report.url}` : ''}`,
      );
    output.say(`Data folder: ${config.dataDir}`);
    output.say(
      config.databaseUrl
        ? `Store: ${describeDatabase(config.databaseUrl)}, with ${plural(serves, 'replica')} running`
        : 'Store: SQLite',
    );
    if (report.configProblems.length > 0) {
      output.say('');
      output.say('The saved config is not fully in force:');
      for (const problem of report.configProblems) output.say(`  ${problem}`);
    }
    if (report.servers.length > 0) {
      output.say('');
      const rows = report.servers.map(({ id, state, tools, cause }) => [
        id,
        state,
        String(tools),
        cause ?? '',
      ]);
      sayTable(output, ['SERVER', 'STATE', 'TOOLS', ''], rows);
    }
    output.say('');
    if (report.signIns.length === 0) output.say('No sign-in is waiting for a code.');
    for (const { code, client, returnsTo, expiresAt } of report.signIns) {
      const minutes = Math.ceil((Date.parse(expiresAt) - installation.clock.now()) / 60_000);
      output.say(
        `approval code ${code} for ${quote(client)} returning to ${returnsTo} (${plural(minutes, 'minute')} left)`,
      );
    }
  });
}

/** A process that is stopped or hung still holds its data folder, so only an answer shows that it serves. */
function findProblem(listening: string): Promise<string | null> {
  return new Promise((resolve) => {
    const signal = AbortSignal.timeout(PROBE_MS);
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

async function listWaiting({ store: { db }, clock }: Installation, dataDir: string) {
  const waiting = (await listSignIns(db, clock.now())).filter(({ cookieHash }) => cookieHash === null);
  if (waiting.length === 0) return [];
  const keyring = await openKeyring({ db, dataDir, secret: process.env.GATEHOUSE_SECRET });
  return waiting.map((signIn) => ({
    id: signIn.id,
    code: readCode(keyring, signIn),
    client: signIn.clientName,
    returnsTo: describeDestination(signIn.request.redirectURI),
    expiresAt: new Date(signIn.expiresAt).toISOString(),
  }));
}
