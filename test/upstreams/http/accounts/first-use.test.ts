import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../../../src/config/loader.js';
import { setupFolder } from '../../../harness/gateway.js';
import { ERAS } from '../../../harness/mcp.js';
import { LINK_TOOL, linkIn, setupAccounts, TAKES_URLS } from './setup-accounts.js';

/** Calls a tool as far as its URL elicitation. `answer` resolves to the call's text. */
async function callUntilAsked(client, era, name) {
  const textOf = ({ result, text }) => result?.content?.[0].text ?? text;
  if (era === 'modern') {
    const { result, text } = await client.call(name);
    expect(result?.resultType, text).toBe('input_required');
    const [[key, { params }]] = Object.entries(result.inputRequests);
    const retry = (action) => ({
      name,
      requestState: result.requestState,
      inputResponses: { [key]: { action } },
    });
    return { params, answer: (action) => client.request('tools/call', retry(action)).then(textOf) };
  }
  const call = await client.start('tools/call', { name, arguments: {} });
  await expect.poll(call.methods).toContain('elicitation/create');
  const { id, params } = call.messages.find(({ method }) => method === 'elicitation/create');
  const answer = (action) => client.send({ jsonrpc: '2.0', id, result: { action } }).then(() => call.done);
  return { params, answer: (action) => answer(action).then(textOf) };
}

describe.each(ERAS)('a %s client', (era) => {
  test('has its call wait until the user has linked by URL', async () => {
    const { addUser, issuer, remote } = await setupAccounts();
    const { client, browser } = await addUser('alice', { era, capabilities: TAKES_URLS });
    const declined = await callUntilAsked(client, era, 'notes_whoami');
    expect(await declined.answer('decline')).toMatch(/^sign_in_required: .*http/);

    const first = await callUntilAsked(client, era, 'notes_whoami');
    expect(first.params.mode).toBe('url');
    const answered = first.answer('accept');
    expect((await browser.get(first.params.url)).text).toContain('Link your');
    await browser.link('ada');
    expect(await answered).toBe('ada');

    await Promise.all([issuer.revoke('access'), issuer.revoke('refresh')]);
    const again = await Promise.all([1, 2, 3].map(() => callUntilAsked(client, era, 'notes_whoami')));
    expect((await browser.get('/dashboard/accounts')).text).toContain('Link ended');
    const early = again[0].answer('accept');
    await browser.link('lovelace');
    expect([await early, await again[1].answer('accept')]).toStrictEqual(['lovelace', 'lovelace']);
    expect(remote.calls).toStrictEqual(['ada', 'lovelace', 'lovelace']);
  });

  test('sees only a tool that links until the user has linked', async () => {
    const { addUser } = await setupAccounts();
    const { client, browser } = await addUser('alice', { era, capabilities: TAKES_URLS });
    const stream = await client.listen();
    expect(await client.listNames()).toStrictEqual([LINK_TOOL]);
    const [waiting, late] = [
      await callUntilAsked(client, era, LINK_TOOL),
      await callUntilAsked(client, era, LINK_TOOL),
    ];
    const answered = waiting.answer('accept');
    expect(stream.methods()).not.toContain('notifications/tools/list_changed');

    await browser.link('ada');

    expect(await answered).toContain('is linked');
    await expect.poll(stream.methods).toContain('notifications/tools/list_changed');
    expect(await client.listNames()).toStrictEqual(['notes_whoami', 'notes_of_ada']);
    expect(await late.answer('accept')).toContain('is linked');
  });
});

test('a link that dies before a grant has connected gives a tool error with the way to relink', async () => {
  const { addUser, issuer } = await setupAccounts();
  const { client, browser } = await addUser('alice');
  await browser.link('ada');
  expect(await client.listNames()).toContain('notes_whoami');
  await Promise.all([issuer.revoke('access'), issuer.revoke('refresh')]);

  const { result } = await client.call('notes_whoami');

  expect(result.isError).toBe(true);
  expect(result.content[0].text).toMatch(/^sign_in_required: /);
  expect((await browser.get(linkIn(result.content[0].text))).text).toContain('Relink');
});

test('going on after a link skips no approval', async () => {
  const { addUser, remote } = await setupAccounts({ entry: { ask: ['*'] } });
  const { client, browser } = await addUser('alice', { era: 'modern', capabilities: TAKES_URLS });
  const answered = (await callUntilAsked(client, 'modern', 'notes_whoami')).answer('accept');
  await browser.link('ada');

  expect(await answered).toContain('needs approval');
  expect(remote.calls).toStrictEqual([]);
});

test.each([
  [{ url: 'https://notes.example/mcp', oauth: false }, 'by OAuth'],
  [{ url: 'https://notes.example/mcp', headers: { Authorization: 'Bearer key' } }, 'by OAuth'],
  [{ url: 'https://notes.example/mcp', oauth: true, headers: { Authorization: 'Bearer key' } }, 'by OAuth'],
  [{ url: 'https://notes.example/mcp', isolation: 'shared' }, 'share no connection'],
  [{ url: 'https://notes.example/mcp', account: 'users' }, '"user"'],
  [{ url: 'https://notes.example/mcp', account: undefined, acount: 'user' }, '"account"'],
  [{ command: 'node' }, 'only a remote MCP server'],
  [{ type: 'tunnel' }, 'only a remote MCP server'],
  [{ type: 'openapi', spec: './api.json' }, 'only a remote MCP server'],
])('an account for each user is refused in %j', (entry, fix) => {
  const { env, dir } = setupFolder({ config: { mcpServers: { notes: { account: 'user', ...entry } } } });
  const [server] = loadConfig({ flags: {}, env, cwd: dir }).servers;
  expect(server).toMatchObject({ kind: 'broken', cause: expect.stringContaining(fix) });
});
