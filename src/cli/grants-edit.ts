import { listAskedAbout } from '../access/grants/automatic-asks.js';
import { CALL_LIMIT_RANGE, tryParseCallLimit } from '../access/grants/call-limit.js';
import { editGrant, findGrant } from '../access/grants/grant-store.js';
import { requireUser } from '../access/users/user-store.js';
import type { Config } from '../config/config.js';
import { OperatorError } from '../platform/operator-error.js';
import type { Output } from '../platform/output.js';
import { quote } from '../platform/text.js';
import { listKnownServers, readRules } from './read-rules.js';
import { withInstallation } from './support/installation.js';
import { warnIfWider } from './user-terms.js';

interface EditOptions {
  readonly allow?: string[];
  /** False for `--no-ask`. */
  readonly ask?: string[] | false;
  readonly label?: string;
  readonly verifyOnDevice?: boolean;
  readonly callsPerMinute?: string | false;
  readonly search?: boolean;
}

export function edit(config: Config, options: EditOptions, output: Output, id: string): Promise<void> {
  const { allow, ask, label, verifyOnDevice, callsPerMinute, search } = options;
  if ([allow, ask, label, verifyOnDevice, callsPerMinute, search].every((value) => value === undefined)) {
    throw new OperatorError('say what to change; "gatehouse grants edit --help" lists the options.', 2);
  }
  return withInstallation(config, output, async ({ store, clock, serving }) => {
    const records = await listKnownServers(store.db, serving?.commandLine);
    const changes = {
      rules: allow && readRules(allow, config, records, output),
      askRules: ask === undefined ? undefined : readRules(ask || [], config, records, output, 'ask'),
      label: label === undefined ? undefined : label.slice(0, 64) || null,
      verifyOnDevice,
      search,
      callsPerMinute: callsPerMinute === false ? null : readRate(callsPerMinute),
    };
    const before = await findGrant(store.db, id);
    if (!(await editGrant(store, id, changes, clock.now()))) {
      throw new OperatorError(
        `no grant ${quote(id)} is in force. "gatehouse grants list" shows those that are.`,
      );
    }
    output.say(`Edited grant ${id}. Some clients must refresh their tool list to see a change of rules.`);
    const askedAbout = listAskedAbout(JSON.parse(before?.askRules ?? '[]'));
    if (askedAbout.length > 0 && (changes.rules || changes.askRules))
      output.say(
        `It is no longer asked about every call to ${askedAbout.map((name) => quote(name)).join(', ')}; its ask rules alone apply.`,
      );
    const grant = await findGrant(store.db, id);
    if (grant?.kind === 'local' && changes.rules)
      output.warn(
        'these rules last for this run. To keep them, change --allow of "gatehouse stdio" in the client\'s config.',
      );
    if (grant && changes.rules) warnIfWider(output, changes.rules, await requireUser(store.db, grant.userId));
  });
}

export function readRate(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const limit = tryParseCallLimit(text);
  if (!limit) throw new OperatorError(`--calls-per-minute must be ${CALL_LIMIT_RANGE}.`, 2);
  return limit;
}
