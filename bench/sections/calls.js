// Small calls to a stdio server: Gatehouse, the peers and the bare relay.
import { connectClient, ERAS, LEGACY, MODERN } from '../load/client.js';
import { applyLoad, CONNECTIONS, compareUnderLoad, findBest, interleave } from '../load/rounds.js';
import { atLeast, atMost, below, compareRow, generatorRow, loadRow } from '../rows.js';
import { checkRecords, STDIO_ECHO, startGatehouse } from '../targets/gatehouse.js';
import { startPeer } from '../targets/peers.js';
import { signIn } from '../targets/sign-in.js';
import { findProgram, startProgram } from '../targets/start-process.js';

export async function measureCalls(bench) {
  const { scope, options, pace } = bench;
  const gateway = await startGatehouse(bench, 'calls');
  const token = await signIn(gateway, 'echo');
  const relay = await startProgram(scope, 'bare relay', 'bare-relay.js', findProgram('echo-server.js'));
  const cases = [{ kind: 'bare', label: relay.name, target: relay, clients: [await connectClient(relay)] }];
  for (const era of ERAS) {
    const clients = [await connectClient(gateway, { era, token })];
    cases.push({ kind: 'ours', who: `${era} client`, label: `Gatehouse, ${era}`, target: gateway, clients });
  }
  cases.push(await prepareManyTokens(bench));
  if (options.peers) cases.push(...(await preparePeers(scope)));

  const loaded = await compareUnderLoad(cases, pace);
  const alone = await interleave(
    cases.filter(({ kind }) => kind !== 'tokens'),
    pace.rounds,
    (entry) => applyLoad(entry, pace.roundMs / 2, 1),
  );
  const ofKind = (results, ...kinds) => results.filter(({ kind }) => kinds.includes(kind));
  await checkRecords(
    gateway,
    ofKind(cases, 'ours').flatMap(({ clients }) => clients),
  );

  const againstPeer = (results, measure, key, target) =>
    ofKind(results, 'ours', 'tokens').map((ours) =>
      compareRow(`${measure}, ${ours.who}`, key, ours, findBest(ofKind(results, 'peer'), key), target),
    );
  return [
    ...againstPeer(loaded, 'CPU per call', 'cpu', atMost(0.25)),
    ...ofKind(loaded, 'ours', 'tokens').map((ours) =>
      compareRow(`CPU per call, ${ours.who}`, 'cpu', ours, loaded[0], atMost(1.8)),
    ),
    ...againstPeer(loaded, 'Calls a second', 'rate', atLeast(3)),
    ...againstPeer(loaded, 'p99 latency', 'p99', below(1)),
    ...againstPeer(alone, 'Median latency, 1 connection', 'p50', atMost(0.6)),
    compareRow(
      'Median latency, 1 connection, bare relay',
      'p50',
      alone[0],
      findBest(ofKind(alone, 'peer'), 'p50'),
    ),
    ...ofKind(loaded, 'bare', 'peer').map(loadRow),
    generatorRow('Load generator, stdio', loaded),
  ];
}

/** A grant for each connection, so that nothing is gained by remembering the last token. */
async function prepareManyTokens(bench) {
  const config = { mcpServers: { echo: STDIO_ECHO }, limits: { signInsPerMinute: CONNECTIONS } };
  const target = await startGatehouse(bench, 'calls-tokens', config);
  const clients = [];
  for (let index = 0; index < CONNECTIONS; index++)
    clients.push(await connectClient(target, { era: ERAS[index % 2], token: await signIn(target, 'echo') }));
  const who = `${CONNECTIONS} tokens`;
  return { kind: 'tokens', who, label: `Gatehouse, ${who}`, target, clients };
}

async function preparePeers(scope) {
  const cases = [];
  // supergateway starts a child for each request of a modern client, so that is never its fastest.
  for (const [name, era] of [
    ['mcp-proxy', LEGACY],
    ['mcp-proxy', MODERN],
    ['supergateway', LEGACY],
  ]) {
    const target = await startPeer(scope, name);
    const label = era === LEGACY ? name : `${name}, ${era}`;
    cases.push({ kind: 'peer', label, target, clients: [await connectClient(target, { era })] });
  }
  return cases;
}
