import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as policyCommand from '../../../src/cli/commands/policy.js';
import { startWebServer } from '../../harness/browser.js';
import { ACCEPT, askTool, FORM, setupFullInProcess, textOf } from '../../harness/full.js';
import { fixture, setupFolder } from '../../harness/gateway.js';
import { readTrail, signInOwner } from '../../harness/owner.js';
import { runCommand, setupServers, withSteps } from '../identities/setup-servers.js';
import { idIn, setupPolicy, tool } from './setup-policy.js';

const RUN = tool('run', 'command');
const SAVE = tool('save', 'path');
const POLICY = [
  { tool: 'run', when: { command: { runs: ['git status'] } }, then: 'allow' },
  { tool: 'save', when: { path: { under: '/srv/private' } }, then: 'deny' },
  { tool: 'run', then: 'ask' },
];

test('the first rule that matches decides, and the audit trail names it', async () => {
  const { gateway, client } = await setupPolicy([RUN, SAVE, 'echo'], { policy: POLICY, ask: ['@writes'] });
  const careful = await gateway.addClient({ allow: ['*'], ask: ['fx/run'] });
  const narrow = await gateway.addClient({ allow: ['fx/echo'] });

  await client.call('fx_run', { command: 'git status' });
  await client.call('fx_run', { command: 'git push' });
  expect(await client.callText('fx_save', { path: 'a' })).toMatch(/^denied: .*policy rule 2 .*absolute path/);
  await client.call('fx_save', { path: '/srv/a' });
  await client.call('fx_echo');
  await careful.call('fx_run', { command: 'git status' });
  await narrow.call('fx_run', { command: 'git status' });

  expect(readTrail(gateway, 'call').map(({ outcome, detail }) => [outcome, detail])).toStrictEqual([
    ['ok', 'policy rule 1 for "run"'],
    ['held', 'policy rule 3 for "run"'],
    ['denied', 'policy rule 2 for "save" ("path" is not an absolute path that can be resolved)'],
    ['held', 'the server\'s "ask"'],
    ['ok', null],
    ['held', 'the grant\'s ask rule "fx/run"'],
    ['refused', 'error -32602'],
  ]);
  expect(gateway.received('tools/call').map(({ params }) => params.name)).toStrictEqual(['run', 'echo']);
});

test('no way of calling a tool gets round its policy', async () => {
  const { gateway, client } = await setupPolicy([SAVE], { policy: [POLICY[1]] });
  const searching = await gateway.addClient({ allow: ['*'], search: true });
  const owner = await signInOwner(gateway);
  const args = { path: '/srv/private/a' };

  expect(await searching.attempt('call_tool', { name: 'fx_save', arguments: args })).toBe('denied');
  expect(await searching.callText('how_it_works')).toMatch(/policy may .* fx_save/);
  const tried = await owner.post('/dashboard/servers/try', {
    server: 'fx',
    tool: 'save',
    arguments: JSON.stringify(args),
  });
  expect(tried.text).toMatch(/The call failed \(denied\).*policy rule 1/s);
  for (const params of [
    '"arguments":{"path":"/srv/private/a","p\\u0061th":"/srv/a"}',
    '"arguments":{"path":"/srv/a"},"Arguments":{"path":"/srv/private/a"}',
  ]) {
    const body = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fx_save",${params}}}`;
    expect((await client.send(body)).status).toBe(400);
  }
  expect(gateway.received('tools/call')).toStrictEqual([]);
});

test.each(['stdio legacy', 'http modern'])(
  'a new deny stops a call to a %s server between its rounds',
  async (transport) => {
    const { gateway, connect } = await setupFullInProcess(transport);
    const client = await connect('modern');
    const { result } = await client.request('tools/call', askTool(FORM));
    const { full } = JSON.parse(readFileSync(join(gateway.dir, 'gatehouse.json'), 'utf8')).mcpServers;

    await withSteps(gateway).save({ full: { ...full, policy: [{ tool: '*', then: 'deny' }] } });

    const inputResponses = { [Object.keys(result.inputRequests)[0]]: ACCEPT };
    const retry = { ...askTool(FORM), inputResponses, requestState: result.requestState };
    await expect.poll(() => client.callText('full_ask')).toMatch(/^denied:/);
    expect(textOf(await client.request('tools/call', retry))).toMatch(/^denied:/);
    const prompt = await client.request('prompts/get', { name: 'full_greet' });
    expect(prompt.error.message).toMatch(/^denied:/);
  },
);

test("a REST API's redirect reads nothing that a policy may deny", async () => {
  const parameters = [{ name: 'id', in: 'query', schema: { type: 'string' } }];
  const operation = (operationId) => ({ get: { operationId, parameters, responses: {} } });
  const paths = { '/open': operation('open'), '/note': operation('note') };
  const seen = [];
  const api = await startWebServer(({ url }, response) => {
    if (url === '/spec') return response.end(JSON.stringify({ openapi: '3.1.0', info: {}, paths }));
    seen.push(url);
    response.writeHead(url === '/open' ? 302 : 200, { location: '/note?id=secret' }).end('text');
  });
  const policy = [{ tool: 'note', when: { id: { equals: 'secret' } }, then: 'deny' }];
  const gateway = await setupServers({ api: { spec: `${api.origin}/spec`, baseUrl: api.origin, policy } });
  const client = await gateway.addClient({ allow: ['*'] });

  expect(await client.attempt('api_note', { id: 'public' })).toBe('ran');
  expect(await client.attempt('api_note', { id: 'secret' })).toBe('denied');
  await client.call('api_open');
  expect(seen).toStrictEqual(['/note?id=public', '/open']);
});

test('a saved policy tightens at once, and loosens only after the file is stable', async () => {
  const deny = (name) => ({ policy: [{ tool: name, then: 'deny' }] });
  const { gateway, client, fx } = await setupPolicy([RUN, SAVE], deny('run'));

  await gateway.save({ fx: fx(deny('save')) });
  await expect.poll(() => client.attempt('fx_save')).toBe('denied');
  expect(await client.attempt('fx_run')).toBe('denied');
  gateway.clock.advance(5000);
  await expect.poll(() => client.attempt('fx_run')).toBe('ran');
});

test('a rule that names a tool or an argument which does not exist is reported and still restricts', async () => {
  const READ = { ...tool('read', 'path'), annotations: { readOnlyHint: true } };
  const { gateway, client } = await setupPolicy([RUN, SAVE, READ, tool('delete_all')], {
    policy: [
      { tool: 'save', when: { pth: { under: '/srv/private', optional: true } }, then: 'deny' },
      { tool: 'run', when: { cmd: { runs: 'ls' } }, then: 'allow' },
      { tool: 'delete_al', then: 'deny' },
      { tool: 'rn', then: 'allow' },
      { tool: 'read', when: { path: { under: '/srv' } }, then: 'allow' },
      { tool: '@writes', then: 'ask' },
    ],
  });

  expect(await client.attempt('fx_save', { path: '/srv/private/a' })).toBe('denied');
  expect(await client.attempt('fx_save', { path: '/srv/private/a', pth: '/srv/a' })).toBe('denied');
  expect(await client.attempt('fx_run', { command: 'rm a', cmd: 'ls' })).toBe('approval_required');
  expect(await client.attempt('fx_delete_all')).toBe('denied');
  for (const problem of [
    /"pth" in rule 1 .* close to "path"/,
    /"cmd" in rule 2 .* matches no call/,
    /"delete_al" in "policy", .* close to "delete_all"/,
    /"rn" in "policy", which matches nothing/,
    /"read" in rule 5 .* restricts nothing/,
  ])
    expect(gateway.stderr).toMatch(problem);
  const { code, stdout } = await gateway.run('doctor');
  expect([code, stdout]).toStrictEqual([1, expect.stringMatching(/close to.*restricts nothing/s)]);
});

test('a faulty policy keeps its server from starting, and the message names the fix', async () => {
  const rule = (when, then = 'deny') => [{ tool: 'write', when, then }];
  const faults = {
    'must be a list of rules': { tool: '*', then: 'deny' },
    'needs "then"': [{ tool: '*' }],
    'needs "tool"': [{ then: 'deny' }],
    'must be "allow" or "ask" or "deny"': [{ tool: '*', then: 'block' }],
    'unknown key; there are "tool"': [{ tool: '*', if: {}, then: 'deny' }],
    'unknown key; there are "equals"': rule({ path: { below: '/a' } }),
    'needs one of': rule({ path: { optional: true } }),
    'is empty': rule({}),
    'must be an absolute folder': rule({ path: { under: 'notes' } }),
    'must be a host': rule({ url: { host: 'https://example.com' } }),
    '"runs" works only with "allow"': rule({ command: { runs: ['rm'] } }),
    'one simple command': rule({ command: { runs: ['ls | wc'] } }, 'allow'),
    'restricts nothing': [
      { tool: 'write', then: 'ask' },
      ...rule({ n: { max: 1 } }, 'allow'),
      { tool: 'echo', then: 'deny' },
    ],
    'the only word after "@"': [{ tool: '@write', then: 'deny' }],
  };
  const servers = Object.values(faults).map((policy, index) => [`s${index}`, fixture({}, { policy })]);
  const gateway = await setupServers(Object.fromEntries(servers));
  const client = await gateway.addClient({ allow: ['*'] });

  expect(await client.listNames()).toStrictEqual([]);
  await gateway.started(servers.map(([name]) => name));
  const { stdout } = await gateway.run('status');
  for (const [index, fix] of Object.keys(faults).entries())
    expect(
      stdout.split('\n').find((line) => line.includes(`s${index}.policy`)),
      stdout,
    ).toContain(fix);
});

test('policy test explains a verdict and calls nothing, also before any gateway has run', async () => {
  const policy = [...POLICY, { tool: 'save', when: { path: { under: '~/keys' } }, then: 'ask' }];
  const folder = setupFolder({ config: { mcpServers: { fx: fixture({ tools: [RUN, SAVE] }, { policy }) } } });
  const explain = (name, args) =>
    runCommand(folder, policyCommand.test, { args: JSON.stringify(args) }, name);

  const { stdout } = await folder.run('policy', 'test', 'fx_run', '--args', '{"command":"git status; ls"}');
  expect(stdout).toMatch(
    /^ask: decided by policy rule 3 for "run"\n.*Rule 1 does not match, because "command" is not one simple command.*git status.*Rule 3 matches/s,
  );
  expect(await explain('fx/save', { path: `${folder.dir}/keys/a` })).toMatch(
    /^ask: decided by policy rule 4 /m,
  );
  await expect(explain('fx_sav', {})).rejects.toThrow('Did you mean "fx_save"?');
  await expect(explain('fx_save', [])).rejects.toThrow('--args must be one JSON object');
  expect(folder.received('tools/call')).toStrictEqual([]);
});

test("policy test applies a grant's rules, ask rules and allowances", async () => {
  const { gateway } = await setupPolicy([RUN, SAVE], { policy: POLICY });
  const client = await gateway.addClient({ allow: ['fx/run'], ask: ['fx/run'] });
  const { id: grant } = (await gateway.listGrants()).find(({ ask }) => ask.length > 0);
  const args = { command: 'git status' };
  const explain = async (name) =>
    JSON.parse(
      await runCommand(gateway, policyCommand.test, { args: JSON.stringify(args), grant, json: true }, name),
    );

  expect(await explain('fx_save')).toMatchObject({
    verdict: 'deny',
    decidedBy: expect.stringContaining('the grant'),
  });
  expect(await explain('fx_run')).toMatchObject({
    verdict: 'ask',
    decidedBy: 'the grant\'s ask rule "fx/run"',
  });
  await gateway.run('asks', 'approve', '--always', idIn(await client.callText('fx_run', args)));
  expect(await explain('fx_run')).toMatchObject({
    verdict: 'allow',
    decidedBy: expect.stringMatching(/^allowance /),
  });
});
