// `gatehouse tools` and `gatehouse call` list and call tools as the owner. They are an ordinary local client of the
// running gateway, or of a private one if none runs.

import { withInstallation } from '../../admin/installation.js';
import { listServedServers, loadKnownServers } from '../../admin/known-servers.js';
import { holdLocalGrant } from '../../auth/local-grants.js';
import type { Config } from '../../config/config.js';
import { findUnsentHeldCall } from '../../gateway/approvals/held-calls.js';
import type { ServerRecord } from '../../gateway/catalog/server-records.js';
import { IMPLEMENTATION, META, MODERN_VERSION } from '../../mcp/protocol.js';
import type { Members, RawJSON } from '../../mcp/raw-json.js';
import { sleep } from '../../platform/clock.js';
import { findLikelySpelling } from '../../platform/near-miss.js';
import { messageOf, OperatorError } from '../../platform/operator-error.js';
import type { Output } from '../../platform/output.js';
import { quote } from '../../platform/text.js';
import type { Store } from '../../store/store.js';
import type { GatewayEndpoint } from '../stdio/gateway-endpoint.js';
import { createGateways } from '../stdio/gateways.js';
import { readMessages } from '../stdio/response-reader.js';
import { readArguments } from '../support/arguments.js';
import { sayJSON, sayListing } from '../support/print.js';
import { readRules } from '../support/rules.js';
import { STOP_SIGNALS } from '../support/stop-signals.js';

interface Client {
  readonly store: Store;
  readonly grantID: string;
  /** `members` are the JSON members of the params, each followed by a comma. Resolves to the result's text. */
  request(method: string, members?: string): Promise<RawJSON>;
  /** Waits for the servers that have yet to list their tools. Returns false if there were none. */
  waitForStarts(): Promise<boolean>;
}

interface ToolResult {
  readonly resultType?: string;
  readonly isError?: boolean;
  readonly content?: readonly { readonly type: string; readonly text?: string }[];
  readonly structuredContent?: unknown;
}

const SUMMARY_LENGTH = 80;
const POLL_MS = 200;

export function list(config: Config, { json }: { json?: boolean }, output: Output, server: string) {
  return withClient(config, output, server?.normalize(), async (client) => {
    const tools = await listTools(client);
    sayListing(output, (await client.waitForStarts()) ? await listTools(client) : tools, {
      json,
      empty: 'No tools. "gatehouse servers list" shows each server\'s state.',
      columns: {
        TOOL: ({ name }) => name,
        DESCRIPTION: ({ description = '' }) =>
          description.trim().split('\n')[0]?.slice(0, SUMMARY_LENGTH) ?? '',
      },
    });
  });
}

export function call(
  config: Config,
  options: { args?: string; json?: boolean },
  output: Output,
  tool: string,
) {
  const args = readArguments(options.args ?? '{}', config.limits.jsonDepth);
  return withClient(config, output, undefined, async (client) => {
    const members = `"name":${JSON.stringify(tool)},"arguments":${args},`;
    const send = (): Promise<RawJSON> =>
      callOnceApproved(client, members, output).catch(async (error) => {
        if (!messageOf(error).startsWith('Unknown tool')) throw error;
        if (await client.waitForStarts()) return send();
        requireTool(tool, await listTools(client));
        throw error;
      });
    const text = await send();
    const result: ToolResult = JSON.parse(text);
    if (result.resultType === 'input_required')
      throw new OperatorError(`${quote(tool)} asks its client for input. Call it from an MCP client.`);
    // Parsing would round large numbers, so the JSON is printed as it came.
    if (options.json) output.say(text);
    else sayResult(output, result);
    return result.isError ? 1 : 0;
  });
}

async function listTools({ request }: Client): Promise<{ name: string; description?: string }[]> {
  return JSON.parse(await request('tools/list')).tools;
}

function requireTool(tool: string, tools: readonly { name: string }[]): void {
  const names = tools.map(({ name }) => name);
  if (names.includes(tool)) return;
  const meant = names.find((name) => name.endsWith(`_${tool}`)) ?? findLikelySpelling(tool, names);
  const advice = meant
    ? `Did you mean ${quote(meant)}?`
    : 'Run "gatehouse tools", or "gatehouse doctor" if its server is down.';
  throw new OperatorError(`there is no tool ${quote(tool)}. ${advice}`);
}

function sayResult(output: Output, { content = [], structuredContent }: ToolResult): void {
  if (content.length === 0 && structuredContent !== undefined) sayJSON(output, structuredContent);
  for (const { type, text } of content)
    for (const line of (text ?? `[${type}, which --json prints]`).split(/\r?\n/)) output.say(line);
}

/** The grant ends with this process, so a held call is repeated here until it is decided or expires. */
async function callOnceApproved({ store, grantID, request }: Client, members: string, output: Output) {
  for (let heldID: string | undefined; ; ) {
    const text = await request('tools/call', members);
    // The store is asked too, because a tool could answer with these words after it has run.
    const held = text.includes('"approval_required: ') && (await findUnsentHeldCall(store.db, grantID));
    if (!held) return text;
    if (heldID === undefined)
      output.warn(`this call needs approval. Use the dashboard, or run "gatehouse asks approve ${held.id}".`);
    else if (held.id !== heldID)
      throw new OperatorError('nobody approved the call in time, so it was not sent.');
    heldID = held.id;
  }
}

/** The client may use one server, or all of them if none is named. */
function withClient<T>(
  config: Config,
  output: Output,
  server: string | undefined,
  task: (client: Client) => Promise<T>,
) {
  return withInstallation(config, output, async (installation) => {
    const { store, clock } = installation;
    const known = await loadKnownServers(installation);
    if (server && !known.hasServer(server))
      throw new OperatorError(
        `there is no server ${quote(server)}. There are: ${known.servers.join(', ') || 'none'}.`,
        2,
      );
    const rules = readRules([server ? `${server}:all` : '*'], known, output);
    const terms = { name: 'command line', rules, parentSession: undefined };
    const grant = await holdLocalGrant({ store, clock, dataDir: config.dataDir }, terms);
    const quiet = { ...output, say() {}, log() {} };
    const privateRecords = new Map<string, ServerRecord>();
    const gateways = createGateways({
      config,
      store,
      grant,
      env: process.env,
      clock,
      output: quiet,
      async saveRecords({ changed }) {
        for (const record of changed) privateRecords.set(record.name, record);
      },
    });
    // Ending the grant cancels the call, and voids it if it is held.
    for (const signal of STOP_SIGNALS)
      process.once(signal, () => grant.drop().finally(() => process.exit(1)));
    try {
      const serve = await gateways.findServe();
      if (serve === 'busy') throw new OperatorError('the gateway does not answer. Run "gatehouse status".');
      const endpoint = serve === 'absent' ? await gateways.requirePrivate() : serve;
      const request = (method: string, members = '') => exchange(endpoint, config, method, members);
      const listStarting = async () =>
        (serve === 'absent' ? [...privateRecords.values()] : await listServedServers(installation)).filter(
          ({ name, state, listing }) => state === 'starting' && !listing && (!server || name === server),
        );
      // The gateway waits only a few seconds for a server, and a first start through npx takes longer.
      async function waitForStarts(): Promise<boolean> {
        const starting = await listStarting();
        for (const { name } of starting) output.warn(`waiting for server ${quote(name)} to start`);
        while ((await listStarting()).length > 0) {
          await sleep(clock, POLL_MS);
          // This throws if the gateway has ended, and so will never update its records.
          await request('server/discover');
        }
        return starting.length > 0;
      }
      return await task({ store, grantID: grant.id, request, waitForStarts });
    } finally {
      await gateways.close();
      await grant.drop();
    }
  });
}

async function exchange(endpoint: GatewayEndpoint, { limits }: Config, method: string, members: string) {
  const meta = { [META.version]: MODERN_VERSION, [META.capabilities]: {}, [META.clientInfo]: IMPLEMENTATION };
  const response = await endpoint.send(
    `{"jsonrpc":"2.0","id":1,"method":"${method}","params":{${members}"_meta":${JSON.stringify(meta)}}}`,
  );
  let answer: Members | undefined;
  if (typeof response !== 'string') {
    await readMessages(response, { limits }, (message) => {
      if (!message.method) answer = message.envelope;
    });
  }
  const result = answer?.get('result');
  if (result) return result;
  const reason = JSON.parse(answer?.get('error') ?? '{}').message;
  throw new OperatorError(reason ?? 'the gateway gave no answer, so a call may or may not have run.');
}
