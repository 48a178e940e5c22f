// `gatehouse pins` shows and accepts the definitions that are new or have changed.
import { withInstallation } from '../../admin/installation.js';
import { acceptServerPins, listAllPinChanges } from '../../admin/pins.js';
import type { Config } from '../../config/config.js';
import type { PinChange } from '../../gateway/pins/pin-changes.js';
import type { Treatment } from '../../gateway/pins/pins.js';
import { revealInvisible } from '../../mcp/show-json.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { sayJSON } from '../support/print.js';

const MEANWHILE: Record<Treatment, string> = {
  held: 'held',
  kept: 'served without its new wording',
  served: 'served meanwhile',
};

export function list(config: Config, options: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const changes = await listAllPinChanges(installation);
    if (options.json) return sayJSON(output, changes.map(toJSON));
    for (const change of changes)
      sayChange(output, change, `${change.isRejected ? 'rejected, ' : ''}${MEANWHILE[change.treatment]}`);
    output.say(
      changes.length === 0
        ? 'No tool is new or has changed since it was accepted.'
        : 'Accept those of one server with "gatehouse pins accept SERVER".',
    );
    if (changes.some(({ isRejected }) => isRejected))
      output.say("That leaves out the rejected ones, which you can accept on their server's page.");
  });
}

export function accept(config: Config, _options: object, output: Output, typed: string): Promise<void> {
  const server = typed.normalize();
  return withInstallation(config, output, async (installation) => {
    const accepted = await acceptServerPins(installation, server);
    for (const change of accepted) sayChange(output, change, 'accepted');
    output.say(
      accepted.length === 0
        ? `Server ${quote(server)} has nothing to accept.`
        : `Accepted ${plural(accepted.length, 'definition')} of server ${quote(server)}.`,
    );
  });
}

function toJSON(change: PinChange) {
  const { server, shownTool, subject, kind, treatment, isRejected, grantID, seenAt, digest, diff } = change;
  const { type, name } = subject;
  return {
    id: `${server}${type === 'role' ? `:${name}` : `/${shownTool}`}${grantID ? `@${grantID}` : ''}`,
    server,
    type,
    tool: type === 'tool' ? shownTool : null,
    ...((type === 'role' || type === 'prompt') && { [type]: revealInvisible(name) }),
    kind,
    held: treatment === 'held',
    treatment,
    rejected: isRejected,
    grant: grantID ?? null,
    seenAt: new Date(seenAt).toISOString(),
    digest,
    diff: diff.map(({ mark, text }) => `${mark} ${text}`),
  };
}

function sayChange(
  output: Output,
  { server, subject: { type, name }, kind, grantID, diff }: PinChange,
  fate: string,
): void {
  const where = grantID ? `, on the connection of grant ${grantID}` : '';
  const what = type === 'instructions' ? type : `${type} ${quote(revealInvisible(name), 256)}`;
  output.say(`${server}: ${kind} ${what}${where} (${fate})`);
  for (const { mark, text } of diff) output.say(`${mark} ${text}`);
  output.say('');
}
