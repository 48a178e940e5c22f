// `gatehouse status` shows the gateway's URL, each server's state, and the pins and sign-ins that wait.
import { withInstallation } from '../../admin/installation.js';
import { readStatus } from '../../admin/status.js';
import type { Config } from '../../config/config.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { VERSION } from '../../platform/version.js';
import { describeDatabase } from '../../store/database-url.js';
import { sayJSON, sayTable } from '../support/print.js';

const SANDBOX_LABELS = {
  strict: 'In a strict sandbox',
  default: "In the default sandbox, which hides the gateway's files",
  none: 'Not confined ("gatehouse doctor" says why)',
};

export function status(config: Config, options: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const { isRunning, serves } = installation;
    const { report, warnings } = await readStatus(installation);
    for (const warning of warnings) output.warn(`warning: ${warning}`);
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
      for (const [level, label] of Object.entries(SANDBOX_LABELS)) {
        const names = report.servers.flatMap(({ id, sandbox }) => (sandbox === level ? [id] : []));
        if (names.length > 0) output.say(`${label}: ${names.join(', ')}`);
      }
    }
    output.say('');
    const pins = report.servers.flatMap(({ id, waitingPins }) =>
      waitingPins ? `${id} (${waitingPins})` : [],
    );
    if (pins.length > 0)
      output.say(
        `New or changed definitions wait for you: ${pins.join(', ')}. Read them with "gatehouse pins list".`,
      );
    if (report.signIns.length === 0) output.say('No sign-in is waiting for a code.');
    for (const { code, client, returnsTo, expiresAt } of report.signIns) {
      const minutes = Math.ceil((Date.parse(expiresAt) - installation.clock.now()) / 60_000);
      output.say(
        `approval code ${code} for ${quote(client)} returning to ${returnsTo} (${plural(minutes, 'minute')} left)`,
      );
    }
  });
}
