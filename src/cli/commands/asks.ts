// `gatehouse asks` lists, approves and denies held calls.
import { decideCall, listWaitingCalls } from '../../admin/held-calls.js';
import { withInstallation } from '../../admin/installation.js';
import type { Config } from '../../config/config.js';
import {
  type Decision,
  describeTool,
  type HeldCall,
  type HeldCallWithArguments,
} from '../../gateway/approvals/decisions.js';
import { revealInvisible, showInPieces, showJSON } from '../../mcp/show-json.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { OWNER_ID } from '../../store/tables.js';

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const calls = await listWaitingCalls(installation);
    if (calls.length === 0) return output.say(json ? '[]' : 'No call is waiting for approval.');
    if (json) output.say('[');
    for (const read of calls) {
      const call = await read();
      if (json) output.say(`  ${JSON.stringify(toRecord(call))}${read === calls.at(-1) ? '' : ','}`);
      else sayCall(output, call, installation.clock.now());
    }
    if (json) output.say(']');
  });
}

function sayCall(output: Output, call: HeldCallWithArguments, now: number): void {
  const sayIndented = (text: string): void =>
    text.split('\n').forEach((line) => void output.say(`    ${line}`));
  output.say(
    `${call.id}  ${describe(call)}  (${plural(Math.ceil((call.expiresAt - now) / 60_000), 'minute')} left)`,
  );
  if (call.arguments === undefined) sayIndented("(its arguments cannot be read under this folder's secret)");
  else for (const piece of showInPieces(call.arguments)) sayIndented(piece);
  if (call.extras !== undefined) sayIndented(`also sent: ${showJSON(call.extras)}`);
}

export function approve(
  config: Config,
  { hour }: { hour?: boolean },
  output: Output,
  id: string,
): Promise<void> {
  return decide(config, output, id, hour ? 'allow' : 'approve');
}

export function deny(config: Config, _options: object, output: Output, id: string): Promise<void> {
  return decide(config, output, id, 'deny');
}

function decide(config: Config, output: Output, id: string, verdict: Decision['verdict']): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const { wasDecided, call } = await decideCall(installation, id, verdict);
    if (!call)
      throw new OperatorError(`there is no ask ${quote(id)}. "gatehouse asks list" shows those that wait.`);
    if (call.state === 'void')
      throw new OperatorError(`ask ${call.id} is void: its server has changed since the call was held.`);
    if (!wasDecided) throw new OperatorError(`ask ${call.id} no longer waits: it is ${call.state}.`);
    output.say(
      `${verdict === 'deny' ? 'Denied' : 'Approved'}: ${describe(call)}${verdict === 'allow' ? ', and any such call for an hour' : ''}.`,
    );
  });
}

function describe(call: HeldCall): string {
  const { userID, client, server } = call;
  return revealInvisible(
    `${JSON.stringify(client)}${userID === OWNER_ID ? '' : ` of ${userID}`} calls ${describeTool(call, JSON.stringify)} on ${JSON.stringify(server)}`,
  );
}

function toRecord({
  id,
  userID,
  grantID,
  client,
  server,
  kind,
  tool,
  arguments: args,
  extras,
  createdAt,
  expiresAt,
}: HeldCallWithArguments): object {
  const times = {
    createdAt: new Date(createdAt).toISOString(),
    expiresAt: new Date(expiresAt).toISOString(),
  };
  return {
    id,
    user: userID,
    grant: grantID,
    client,
    server,
    kind,
    tool,
    arguments: args === undefined ? null : revealInvisible(args),
    extras: extras === undefined ? null : revealInvisible(extras),
    ...times,
  };
}
