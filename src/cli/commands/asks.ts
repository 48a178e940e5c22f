// `gatehouse asks` lists, approves and denies held calls.
import { withInstallation } from '../../admin/installation.js';
import type { Config } from '../../config/config.js';
import {
  type Decision,
  decideHeldCall,
  describeTool,
  type HeldCall,
  type HeldCallWithArguments,
  listHeldCalls,
  readArguments,
} from '../../gateway/approvals/decisions.js';
import { revealInvisible, showInPieces, showJSON } from '../../mcp/show-json.js';
import { OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { plural, quote } from '../../platform/text.js';
import { openKeyring } from '../../store/keyring.js';
import { findSetting } from '../../store/settings.js';
import { OWNER_ID } from '../../store/tables.js';

export function list(config: Config, { json }: { json?: boolean }, output: Output): Promise<void> {
  return withInstallation(config, output, async ({ store: { db }, clock }) => {
    const isSealed = (await findSetting(db, 'secretCheck')) !== undefined;
    const keyring = isSealed
      ? await openKeyring({ db, dataDir: config.dataDir, secret: process.env.GATEHOUSE_SECRET })
      : undefined;
    const asks = await listHeldCalls(db, clock.now());
    if (asks.length === 0) return output.say(json ? '[]' : 'No call is waiting for approval.');
    if (json) output.say('[');
    for (const listed of asks) {
      const ask = await readArguments(db, keyring, listed);
      if (json) output.say(`  ${JSON.stringify(toRecord(ask))}${listed === asks.at(-1) ? '' : ','}`);
      else sayAsk(output, ask, clock.now());
    }
    if (json) output.say(']');
  });
}

function sayAsk(output: Output, ask: HeldCallWithArguments, now: number): void {
  const sayIndented = (text: string): void =>
    text.split('\n').forEach((line) => void output.say(`    ${line}`));
  output.say(
    `${ask.id}  ${describe(ask)}  (${plural(Math.ceil((ask.expiresAt - now) / 60_000), 'minute')} left)`,
  );
  if (ask.arguments === undefined) sayIndented("(its arguments cannot be read under this folder's secret)");
  else for (const piece of showInPieces(ask.arguments)) sayIndented(piece);
  if (ask.extras !== undefined) sayIndented(`also sent: ${showJSON(ask.extras)}`);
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
  return withInstallation(config, output, async ({ store, clock }) => {
    const decided = await decideHeldCall(
      store,
      { id, userID: OWNER_ID, verdict, via: 'on the command line' },
      clock.now(),
    );
    const [ask] = await listHeldCalls(store.db, clock.now(), id);
    if (!ask)
      throw new OperatorError(`there is no ask ${quote(id)}. "gatehouse asks list" shows those that wait.`);
    if (ask.state === 'void')
      throw new OperatorError(`ask ${ask.id} is void: its server has changed since the call was held.`);
    if (!decided) throw new OperatorError(`ask ${ask.id} no longer waits: it is ${ask.state}.`);
    output.say(
      `${verdict === 'deny' ? 'Denied' : 'Approved'}: ${describe(ask)}${verdict === 'allow' ? ', and any such call for an hour' : ''}.`,
    );
  });
}

function describe(ask: HeldCall): string {
  const { userID, client, server } = ask;
  return revealInvisible(
    `${JSON.stringify(client)}${userID === OWNER_ID ? '' : ` of ${userID}`} calls ${describeTool(ask, JSON.stringify)} on ${JSON.stringify(server)}`,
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
