// `gatehouse allowances` lists and ends what grants may call without being held.
import { endAllowance, type ListedAllowance, listAllowances } from '../../admin/allowances.js';
import { findKeyring, withInstallation } from '../../admin/installation.js';
import type { Config } from '../../config/config.js';
import { describeTool } from '../../gateway/approvals/decisions.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import { formatTime, sayListing } from '../support/print.js';

export function list(
  config: Config,
  { json, grant }: { json?: boolean; grant?: string },
  output: Output,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const context = { ...installation, keyring: await findKeyring(installation) };
    sayListing<ListedAllowance>(
      output,
      await listAllowances(context, grant === undefined ? undefined : [grant]),
      {
        json,
        empty: 'No allowances. "gatehouse asks approve" makes one with --hour or --always.',
        columns: {
          ID: ({ id }) => id,
          GRANT: ({ grant }) => grant,
          SERVER: ({ server }) => server,
          TOOL: (allowance) => describeTool(allowance, String),
          UNTIL: ({ expiresAt }) => (expiresAt === null ? 'you end it' : formatTime(expiresAt)),
          CALLS: ({ terms }) => terms.join(', '),
        },
      },
    );
  });
}

export function end(config: Config, _options: object, output: Output, id: string): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    if (!(await endAllowance(installation, id)))
      throw new OperatorError(
        `no allowance ${quote(id)} is in force. "gatehouse allowances list" shows those that are.`,
      );
    output.say(`Ended allowance ${id}. Its calls need approval again.`);
  });
}
