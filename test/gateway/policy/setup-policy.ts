import { fixture, setupClockedGateway } from '../../harness/gateway.js';
import { withSteps } from '../identities/setup-servers.js';

/** A tool that takes exactly these arguments. Each is a name, or a name and its schema. */
export function tool(name: string, ...args: (string | [string, object])[]) {
  const properties = Object.fromEntries(args.map((arg) => (typeof arg === 'string' ? [arg, {}] : arg)));
  return { name, inputSchema: { type: 'object', properties } };
}

export const idIn = (text: string) => /\/asks\/(\w+)/.exec(text)[1];

/** A gateway whose server `fx` has these tools and this entry, and a client that may call all of them. */
export async function setupPolicy(tools: unknown[], entry: object, rest = {}) {
  const fx = (keys: object) => fixture({ tools }, keys);
  const gateway = withSteps(
    await setupClockedGateway({ config: { mcpServers: { fx: fx(entry) }, ...rest } }),
  );
  await gateway.started(['fx']);
  const client = await gateway.addClient({ allow: ['*'] });
  return { gateway, client, fx };
}
