import { CredentialsError, caller, RegistrationError, serve } from '@ahrzb/personal-mcp-client';
import { McpServer as LegacyServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { McpServer as ModernServer } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test } from 'vitest';
import { setupGateway, setupInProcessGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { signIn } from '../harness/oauth.js';
import { addTunnel, countConnections, NO_SERVERS, toText } from './raw-service.js';

const roles = { viewer: ['who*'], editor: { tools: ['save'] } };

function createServer(Server, copy) {
  const server = new Server({ name: 'notes', version: '1' });
  onTestFinished(() => server.close());
  server.registerTool('whoami', {}, (context) => {
    const { principal, roles, hasRole } = caller(context._meta ?? context.mcpReq._meta);
    return toText(JSON.stringify({ copy, principal, roles, mayEdit: hasRole('editor') }));
  });
  server.registerTool('save', {}, () => toText('saved'));
  server.registerPrompt('greet', {}, () => ({
    messages: [{ role: 'user', content: { type: 'text', text: 'hi' } }],
  }));
  return server;
}

test('@ahrzb/personal-mcp-client works from registration to revocation', async () => {
  const gateway = await setupGateway({ config: NO_SERVERS });
  const token = (await gateway.run('tunnels', 'create', 'notes')).stdout.trim();
  const options = { url: gateway.origin, token, roles };
  const first = serve(createServer(LegacyServer, 1), options);
  await expect.poll(() => countConnections(gateway)).toBe(1);

  const { access_token } = await signIn(gateway, { choices: { 'also:notes': 'notes:viewer' } });
  const client = createClient(gateway, access_token);
  const whoami = async () => JSON.parse(await client.callText('notes_whoami'));
  const seen = { principal: 'user:owner', roles: ['viewer'], mayEdit: false };
  expect(await client.listNames()).toEqual(['notes_whoami']);
  expect(await whoami()).toEqual({ copy: 1, ...seen });
  expect((await client.call('notes_save')).error.code).toBe(-32602);

  const second = serve(createServer(ModernServer, 2), options).catch((error) => error);
  await first;
  await expect.poll(() => countConnections(gateway)).toBe(2);
  expect(await whoami()).toEqual({ copy: 2, ...seen });

  expect((await gateway.run('tunnels', 'revoke', 'notes')).code).toBe(0);
  expect(await second).toBeInstanceOf(CredentialsError);
  await expect.poll(client.listNames).toEqual([]);
  // The close code stopped it, and not a refusal of its next attempt.
  await gateway.stop();
  expect(gateway.stderr).not.toContain('GET /connect 401');
});

test.for([
  ['sdk', LegacyServer],
  ['server', ModernServer],
])('the low-level server of %s works through the reference client', async ([, Server]) => {
  const config = { mcpServers: { notes: { type: 'tunnel', pin: 'warn' } } };
  const gateway = await setupInProcessGateway({ config });
  const client = createClient(gateway, await gateway.createToken());
  const options = { url: gateway.origin, token: await addTunnel(gateway) };
  await expect(serve(createServer(Server, 1), { ...options, roles: { all: [] } })).rejects.toThrow(
    RegistrationError,
  );

  const server = createServer(Server, 2);
  void serve(server.server, options);
  await expect.poll(() => countConnections(gateway)).toBe(1);
  expect((await client.request('prompts/get', { name: 'notes_greet' })).result.messages).toHaveLength(1);
  server.registerTool('fresh', {}, () => toText('new'));
  await expect.poll(client.listNames).toContain('notes_fresh');
});
