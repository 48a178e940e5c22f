// How long calls wait while a change reaches 100 servers, 10,000 tools and 200 clients that then list again.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { connectClient, ERAS } from '../load/client.js';
import { withConnection } from '../load/connection.js';
import { openListener, waitForLists } from '../load/listener.js';
import { formatNumber } from '../rows.js';
import { installGatehouse } from '../targets/gatehouse.js';
import { allOf, GROUP, seedMembers } from '../targets/seed-members.js';
import { nameServer } from '../targets/seed-store.js';
import { findProgram, startProgram } from '../targets/start-process.js';

const SERVERS = Array.from({ length: 100 }, (_, index) => nameServer(index));
const TOOLS = 100;
const STREAMS = 200;
const LONGEST_WAIT_MS = 250;
const SHRINKING = SERVERS[1];
/** A changed profile is applied a second time, once the file has been stable for 5 s. */
const STABLE_MS = 6500;
/** A save that changes no list has been noticed and applied after this long. */
const QUIET_MS = 1000;

/**
 * Each edit changes the config, or something else through `setup`. It notes what clients should see of that in
 * `model`: the number of tools of each server, and the servers in the profile.
 */
const EDITS = {
  'one server hides a tool'({ config, model }) {
    config.mcpServers.server2.hide = ['tool2'];
    model.tools.server2--;
  },
  'a server is added'({ config, model, upstream }) {
    config.mcpServers.added = { url: `${upstream.origin}/added` };
    model.tools.added = TOOLS;
  },
  'a server is removed'({ config, model }) {
    delete config.mcpServers.server98;
    delete model.tools.server98;
  },
  'a profile changes'({ config, model }) {
    model.profile = model.profile.slice(0, -1);
    config.profiles.work = { allow: model.profile.map((name) => `${name}:all`), ask: ['@writes'] };
    return STABLE_MS;
  },
  'a top-level key changes'({ config }) {
    config.limits.auditDays = 30;
  },
  'every server hides a tool'({ config, model }) {
    for (const [name, entry] of Object.entries(config.mcpServers)) {
      entry.hide = [...(entry.hide ?? []), 'tool3'];
      model.tools[name]--;
    }
  },
  async 'a server changes its list'({ model, target, token }) {
    const client = await connectClient(target, { token });
    await withConnection(target, (connection) =>
      client.callTool(connection, `${SHRINKING}_echo`, { text: '' }, () => true),
    );
    model.tools[SHRINKING]--;
  },
  "a group's ceiling changes"({ model, installation }) {
    delete model.tools.server4;
    const rules = Object.keys(model.tools).map((name) => `${name}:all`);
    installation.run(['groups', 'set-ceiling', GROUP, ...rules]);
  },
};

export async function measureSaves(bench) {
  const setup = await setUp(bench);
  const { installation, config, listeners, countTools, takeLongestWait } = setup;
  const rows = [];
  for (const [name, edit] of Object.entries(EDITS)) {
    const before = listeners.map(({ tools, notices }) => ({ tools, notices }));
    await takeLongestWait();
    const lastsMs = (await edit(setup)) ?? QUIET_MS;
    writeFileSync(join(installation.folder, 'gatehouse.json'), JSON.stringify(config));
    await Promise.all([sleep(lastsMs), waitForLists(listeners, countTools)]);
    const ms = await takeLongestWait();
    const told = listeners.filter(({ notices }, index) => notices > before[index].notices).length;
    const changed = listeners.filter(({ tools }, index) => tools !== before[index].tools).length;
    if (told !== changed)
      throw new Error(`When ${name}, ${told} clients were told of ${changed} changed lists`);
    rows.push({
      measure: `Longest wait of a call when ${name}`,
      figures: `${formatNumber(ms)} ms; ${told} of ${STREAMS} clients list again`,
      target: `≤ ${LONGEST_WAIT_MS} ms`,
      isMet: ms <= LONGEST_WAIT_MS,
    });
  }
  return rows;
}

/** A quarter of the grants have everything, and a quarter the profile. Each of the others names its own 90 servers. */
function describeGrant(index) {
  if (index % 4 === 0) return { rules: [{ kind: 'everything' }], reach: ({ tools }) => Object.keys(tools) };
  if (index % 4 === 1) return { rules: [{ kind: 'profile', name: 'work' }], reach: ({ profile }) => profile };
  const names = SERVERS.filter((_, at) => (at + (index >> 1)) % SERVERS.length >= 10);
  return { rules: names.map(allOf), reach: () => names };
}

async function setUp(bench) {
  const { scope } = bench;
  const upstream = await startProgram(scope, 'echo server', 'echo-http-server.js', TOOLS);
  const model = {
    tools: Object.fromEntries(SERVERS.map((name) => [name, TOOLS])),
    profile: SERVERS.slice(0, 50),
  };
  const mcpServers = Object.fromEntries(SERVERS.map((name) => [name, { url: `${upstream.origin}/${name}` }]));
  mcpServers.echo.prefix = '';
  mcpServers[SHRINKING] = {
    command: process.execPath,
    args: [findProgram('shrinking-server.js'), `${TOOLS}`],
  };
  const profiles = { work: { allow: model.profile.map((name) => `${name}:all`) } };
  const installation = await installGatehouse(bench, 'saves', { mcpServers, profiles });
  const config = JSON.parse(readFileSync(join(installation.folder, 'gatehouse.json'), 'utf8'));

  const token = installation.run(['tokens', 'create', 'caller', '--allow', '*']);
  const grants = Array.from({ length: STREAMS }, (_, index) => describeGrant(index));
  const tokens = seedMembers(
    installation,
    grants.map(({ rules }) => ({ grants: [rules] })),
  );
  const countTools = (index) =>
    grants[index].reach(model).reduce((sum, name) => sum + (model.tools[name] ?? 0), 0);

  const target = await installation.start();
  // The streams would be told of each server that is still starting.
  await waitForLists(
    [await openListener(scope, target, { era: ERAS[0], token })],
    () => SERVERS.length * TOOLS,
  );
  const listeners = await Promise.all(
    tokens.map(([own], index) => openListener(scope, target, { era: ERAS[(index >> 2) % 2], token: own })),
  );
  await waitForLists(listeners, countTools);

  const caller = new Worker(new URL('../load/caller-thread.js', import.meta.url), {
    workerData: { target: { name: target.name, port: target.port }, token },
  });
  scope.defer(() => caller.terminate());
  // This rejects when a call fails.
  const failure = once(caller, 'exit');
  failure.catch(() => {});
  async function takeLongestWait() {
    caller.postMessage('');
    const [ms] = await Promise.race([failure, once(caller, 'message')]);
    return ms;
  }
  await sleep(bench.pace.roundMs);
  return { upstream, installation, target, token, config, model, listeners, countTools, takeLongestWait };
}
