// Only type-checked, against the declarations that the package ships.
import { McpServer as FirstServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { McpServer as SecondServer } from '@modelcontextprotocol/server';
import { caller, HubTransport, secret, serve } from 'gatehouse/client';
import { z } from 'zod';

const info = { name: 'typed', version: '1' };
const first = new FirstServer(info);
const second = new SecondServer(info);

first.registerTool('echo', { inputSchema: { key: secret(z.string()) } }, ({ key }, extra) => ({
  content: [{ type: 'text', text: key.trim() + caller(extra._meta).principal }],
}));

await Promise.all([serve(first), serve(first.server), serve(second), serve(second.server)]);
await first.connect(new HubTransport());
await second.connect(new HubTransport({ onState: (change) => change.state === 'waiting' && change.delayMs }));

// @ts-expect-error A role has no such family.
await serve(first, { roles: { viewer: { tool: ['list_*'] } } });
