// Small calls to a stdio server: Gatehouse, the peers and the bare relay.
import { listClients, prepareCases } from '../load/cases.js';
import { connectClient, LEGACY, MODERN } from '../load/client.js';
import { applyLoad, compareUnderLoad, findBest, interleave } from '../load/rounds.js';
import { addCPU, measureUpkeep } from '../load/upkeep.js';
import { atLeast, atMost, below, compareRow, formatNumber, generatorRow, loadRow } from '../rows.js';
import { checkRecords, installGatehouse } from '../targets/gatehouse.js';
import { startPeer } from '../targets/peers.js';
import { findProgram, startProgram } from '../targets/start-process.js';

export async function measureCalls(bench) {
  const { scope, options, pace } = bench;
  const installation = await installGatehouse(bench, 'calls');
  const gateway = await installation.start();
  const relay = await startProgram(scope, 'bare relay', 'bare-relay.js', findProgram('echo-server.js'));
  const cases = [{ kind: 'bare', label: relay.name, target: relay, clients: [await connectClient(relay)] }];
  const ownCases = await prepareCases('Gatehouse', gateway);
  cases.push(...ownCases.map((entry) => ({ ...entry, kind: 'ours' })));
  if (options.peers) cases.push(...(await preparePeers(scope)));

  const loaded = await compareUnderLoad(cases, pace);
  const alone = await interleave(cases, pace.rounds, (entry) => applyLoad(entry, pace.roundMs / 2, 1));
  const ofKind = (results, ...kinds) => results.filter(({ kind }) => kinds.includes(kind));
  await checkRecords(gateway, listClients(ownCases));
  const upkeep = await measureUpkeep(installation);
  addCPU(ofKind(loaded, 'ours'), upkeep);

  const againstPeer = (results, measure, key, target) =>
    ofKind(results, 'ours').map((ours) =>
      compareRow(`${measure}, ${ours.era} client`, key, ours, findBest(ofKind(results, 'peer'), key), target),
    );
  return [
    ...againstPeer(loaded, 'CPU per call', 'cpu', atMost(1 / 6, '1/6')),
    ...ofKind(loaded, 'ours').map((ours) =>
      compareRow(`CPU per call, ${ours.era} client`, 'cpu', ours, loaded[0], atMost(1.8)),
    ),
    { measure: "The audit trail's upkeep, which is part of that", figures: `${formatNumber(upkeep)} µs` },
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
