// These checks cover the config file and the store that it names.
import type { Installation } from '../../../admin/installation.js';
import type { Config } from '../../../config/config.js';
import { findExposures } from '../../../config/exposures.js';
import { plural, quote } from '../../../platform/text.js';
import { describeDatabase } from '../../../store/database-url.js';
import type { Serving } from '../../../store/settings.js';
import { type Finding, fault, ok, warning } from '../findings.js';

export function checkConfig(config: Config, running: Serving | undefined): Finding[] {
  if (!config.exists) {
    if (running?.commandLine) return [];
    return [
      fault(
        'config',
        `there is no config at ${config.path}`,
        'Create one with "gatehouse servers add" or "gatehouse servers import", or name yours with --config.',
      ),
    ];
  }
  const mend = running
    ? 'Correct the entry and save. If only this shell lacks a variable, run doctor with the environment of "serve".'
    : 'Correct the entry, or remove it.';
  const findings = [
    ...(config.serveFault
      ? [
          fault(
            'config:serve',
            config.serveFault,
            '"serve" does not start without it. If only this shell lacks it, run doctor with the environment of "serve".',
          ),
        ]
      : []),
    ...config.servers.flatMap((entry) =>
      entry.kind === 'broken'
        ? fault(
            `config:server:${entry.name}`,
            `server ${quote(entry.name)} is broken: ${entry.cause}`,
            entry.lacksSecret ? 'Supply the secret. The server starts once it is there.' : mend,
          )
        : [],
    ),
    // The `sso` finding has that one.
    ...config.warnings
      .filter((text) => text !== config.ssoFault)
      .map((text, index) => warning(`config:warning:${index + 1}`, text, `Correct it in ${config.path}.`)),
    ...findExposures(config).map((text, index) =>
      warning(`config:exposure:${index + 1}`, text, 'Until then, grant no client a tool of it that writes.'),
    ),
  ];
  if (config.servers.length === 0 && !running?.commandLine) {
    findings.push(
      warning(
        'config:empty',
        `${config.path} has no servers`,
        'Add one with "gatehouse servers add" or "gatehouse servers import".',
      ),
    );
  }
  return findings.length > 0 || config.ssoFault
    ? findings
    : [ok('config', `${config.path} is sound, with ${plural(config.servers.length, 'server')}`)];
}

export function checkStore({ databaseUrl, dataDir, publicUrl }: Config, { serves }: Installation): Finding[] {
  if (!databaseUrl) return [ok('store', `the store is SQLite, in ${dataDir}`)];
  const found = ok(
    'store',
    `the store is ${describeDatabase(databaseUrl)}, with ${plural(serves, 'replica')} running`,
  );
  if (serves < 2 || publicUrl !== undefined) return [found];
  const fix = 'Set "publicUrl" to the address of the balancer, on every replica.';
  return [
    found,
    warning('store:url', 'with no "publicUrl", each replica takes its own port for the URL', fix),
  ];
}
