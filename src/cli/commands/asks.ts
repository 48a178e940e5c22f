// `gatehouse asks` lists, approves and denies held calls.

import { type AllowanceRequest, decideCall, listWaitingCalls } from '../../admin/held-calls.js';
import { withInstallation } from '../../admin/installation.js';
import type { Config } from '../../config/config.js';
import { parseJSON } from '../../config/file/json.js';
import { describeTerms } from '../../gateway/approvals/allowance-terms.js';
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
  function sayIndented(text: string): void {
    for (const line of text.split('\n')) output.say(`    ${line}`);
  }
  output.say(
    `${call.id}  ${describe(call)}  (${plural(Math.ceil((call.expiresAt - now) / 60_000), 'minute')} left)`,
  );
  if (call.rule) sayIndented(`held by ${call.rule}`);
  if (call.arguments === undefined) sayIndented("(its arguments cannot be read under this folder's secret)");
  else for (const piece of showInPieces(call.arguments)) sayIndented(piece);
  if (call.extras !== undefined) sayIndented(`also sent: ${showJSON(call.extras)}`);
  if (call.proposal) sayIndented(`calls like this: ${describeTerms(call.proposal).join(', ')}`);
}

interface ApproveOptions {
  readonly hour?: boolean;
  readonly always?: boolean;
  readonly when?: string;
  readonly anyArguments?: boolean;
}

export function approve(config: Config, options: ApproveOptions, output: Output, id: string): Promise<void> {
  const { hour = false, always = false, when, anyArguments = false } = options;
  if (!hour && !always && when === undefined && !anyArguments) return decide(config, output, id, 'approve');
  if (hour === always) throw new OperatorError('say for how long, with either --hour or --always.', 2);
  if (anyArguments && when !== undefined)
    throw new OperatorError('give either --when or --any-arguments.', 2);
  const changes = anyArguments ? 'any' : parseJSON(when ?? '{}', '--when');
  return decide(config, output, id, 'approve', { isStanding: always, changes });
}

export function deny(config: Config, _options: object, output: Output, id: string): Promise<void> {
  return decide(config, output, id, 'deny');
}

function decide(
  config: Config,
  output: Output,
  id: string,
  verdict: Decision['verdict'],
  allowance?: Omit<AllowanceRequest, 'keyring'>,
): Promise<void> {
  return withInstallation(config, output, async (installation) => {
    const request = allowance && { ...allowance, keyring: await installation.openKeyring() };
    const { wasDecided, call, allowed } = await decideCall(installation, id, verdict, request);
    if (!call)
      throw new OperatorError(`there is no ask ${quote(id)}. "gatehouse asks list" shows those that wait.`);
    if (call.state === 'void')
      throw new OperatorError(`ask ${call.id} is void: its server has changed since the call was held.`);
    if (!wasDecided) throw new OperatorError(`ask ${call.id} no longer waits: it is ${call.state}.`);
    output.say(`${verdict === 'deny' ? 'Denied' : 'Approved'}: ${describe(call)}.`);
    if (allowed) output.say(`Calls like this are allowed ${allowed}.`);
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
  rule,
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
    rule,
    arguments: args === undefined ? null : revealInvisible(args),
    extras: extras === undefined ? null : revealInvisible(extras),
    ...times,
  };
}
