import { expect, test } from 'vitest';
import { createClient } from '../../harness/mcp.js';
import { CALLBACK, signIn } from '../../harness/oauth.js';
import { setupAtc } from './setup-atc.js';

const ROLES = {
  read: [
    'agents_list',
    'dirs_list',
    'events_read',
    'message_get',
    'resume_command',
    'session_get',
    'session_list',
    'session_read',
    'session_screen',
  ],
  message: ['session_ack', 'session_message', 'session_update'],
  spawn: ['session_input', 'session_spawn'],
  kill: ['session_kill'],
};

async function setupCallers(principals: Record<string, string> = {}) {
  const { daemon, gateway } = await setupAtc({ server: { principals } });

  /** What the daemon sees when the holder of a token sends a message. */
  async function send(token: string) {
    await createClient(gateway, token).call('atc_session_message', {
      session: 's1',
      text: 'hi',
      from: 'the owner',
    });
    const request = daemon.requests.pop();
    return { principal: request?.as, from: request?.p?.from };
  }

  return {
    asToken: async (name: string) => send(await gateway.createToken(['atc:message'], name)),
    async asClient(redirectURI: string, name = 'Claude') {
      const metadata = { client_name: name, redirect_uris: [redirectURI] };
      const { client, access_token } = await signIn(gateway, { metadata });
      return { clientID: client.client_id, ...(await send(access_token)) };
    },
  };
}

test('each role has exactly its own tools', async () => {
  const { daemon, gateway } = await setupAtc();

  for (const [role, tools] of Object.entries(ROLES)) {
    const client = createClient(gateway, await gateway.createToken([`atc:${role}`]));
    expect((await client.listNames()).sort()).toEqual(tools.map((tool) => `atc_${tool}`));
    const outside = role === 'kill' ? 'atc_session_get' : 'atc_session_kill';
    expect((await client.call(outside, { session: 's1' })).error.code).toBe(-32602);
  }
  expect(daemon.requests).toEqual([]);
});

test('each client and token reaches the daemon as itself', async () => {
  const { asClient, asToken } = await setupCallers();

  const { clientID, ...seen } = await asClient(CALLBACK, 'Laptop');

  expect(seen).toEqual({ principal: clientID, from: 'Laptop' });
  expect(await asToken('local')).toEqual({ principal: 'token:local', from: 'local' });
});

test('a mapped redirect host or token always gets its mapped principal', async () => {
  const { asClient, asToken } = await setupCallers({
    'Chat.example': 'phone',
    deploy: 'robots',
    'token:nightly': 'robots',
  });

  const first = await asClient('https://chat.example/callback');
  const second = await asClient('https://chat.example/callback');

  expect(second.clientID).not.toBe(first.clientID);
  expect([first.principal, second.principal]).toEqual(['phone', 'phone']);
  expect((await asToken('deploy')).principal).toBe('robots');
  expect((await asToken('nightly')).principal).toBe('robots');
});

test("a client cannot take another's principal by its choice of name or redirect", async () => {
  const { asClient } = await setupCallers({
    'chat.example': 'phone',
    deploy: 'robots',
    'token:8443': 'robots',
  });

  for (const redirectURI of [
    'https://deploy/cb',
    'https://token:8443/cb',
    'https://a.chat.example/cb',
    CALLBACK,
  ]) {
    const { clientID, principal } = await asClient(redirectURI, 'chat.example');
    expect(principal, redirectURI).toBe(clientID);
  }
});
