// 500 users beside 50. Each has three agent tokens and an open stream, and every fifth has a ceiling of their own.
import { ERAS } from '../load/client.js';
import { openListener, waitForLists } from '../load/listener.js';
import { interleave } from '../load/rounds.js';
import { atMost, compareRow } from '../rows.js';
import { installGatehouse } from '../targets/gatehouse.js';
import { allOf, GROUP, seedMembers } from '../targets/seed-members.js';
import { nameServer } from '../targets/seed-store.js';
import { signInOwner } from '../targets/sign-in.js';
import { startProgram } from '../targets/start-process.js';

const SERVERS = Array.from({ length: 10 }, (_, index) => nameServer(index));
const TOOLS = 20;
const PAGE_READS = 51;
const TARGET = atMost(2);

export async function measureUsers(bench) {
  const upstream = await startProgram(bench.scope, 'echo server', 'echo-http-server.js', TOOLS);
  const setups = [await setUp(bench, upstream, 500), await setUp(bench, upstream, 50)];
  // The first reads are the warm-up.
  await interleave(setups, PAGE_READS, readUsersPage);
  const pages = await interleave(setups, PAGE_READS, readUsersPage);
  const commands = await interleave(setups, bench.pace.repeats, setCeiling);
  return [
    compareRow('500 users: the Users page', 'ms', ...pages, TARGET),
    compareRow('500 users: `groups set-ceiling`', 'ms', ...commands, TARGET),
  ];
}

async function readUsersPage({ target, owner, listeners }) {
  const headers = { cookie: owner.cookie, 'gatehouse-key': owner.key };
  const startedAt = performance.now();
  const page = await (await fetch(`http://${owner.host}/dashboard/users`, { headers })).text();
  const ms = performance.now() - startedAt;
  if (!page.includes(`${listeners.length + 1} users`))
    throw new Error(`${target.name} did not list its users`);
  return { ms };
}

/** Each round's ceiling has one server more than the last, and every client must hear of it. */
async function setCeiling({ installation, listeners, samples }) {
  const rules = SERVERS.slice(0, samples.length + 1).map((name) => `${name}:all`);
  const startedAt = performance.now();
  installation.run(['groups', 'set-ceiling', GROUP, ...rules]);
  const ms = performance.now() - startedAt;
  await waitForLists(listeners, () => rules.length * TOOLS);
  return { ms };
}

async function setUp(bench, upstream, userCount) {
  const mcpServers = Object.fromEntries(SERVERS.map((name) => [name, { url: `${upstream.origin}/${name}` }]));
  const installation = await installGatehouse(bench, `users-${userCount}`, { mcpServers });
  await (await installation.start({ isProfiled: false })).stop();
  const members = Array.from({ length: userCount }, (_, index) => ({
    ceiling:
      index % 5 === 0
        ? [...SERVERS.map(allOf), { kind: 'glob', server: 'echo', glob: `${index}*` }]
        : undefined,
    grants: [[{ kind: 'everything' }], SERVERS.map(allOf), [allOf('echo')]],
  }));
  const tokens = seedMembers(installation, members);

  const target = await installation.start();
  const listeners = await Promise.all(
    tokens.map(([token], index) => openListener(bench.scope, target, { era: ERAS[index % 2], token })),
  );
  const owner = await signInOwner(installation.run(['login']));
  return { label: `${userCount} users`, installation, target, listeners, owner };
}
