import { setTimeout as sleep } from 'node:timers/promises';
import { openConnection } from './connection.js';

/** Long enough for a target to write what it had batched, which is then counted as its work. */
const SETTLE_MS = 50;

export const CONNECTIONS = 32;

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Keeps one echo call open on each connection for `ms`. The connections are dealt out among the clients. */
export async function applyLoad({ target, clients }, ms, connectionCount = CONNECTIONS) {
  const connections = await Promise.all(
    Array.from({ length: connectionCount }, () => openConnection(target)),
  );
  const latencies = [];
  const cpuBefore = target.readCPUMicroseconds();
  const ownBefore = process.cpuUsage();
  const startedAt = performance.now();

  async function keepCalling(connection, index) {
    const client = clients[index % clients.length];
    while (performance.now() - startedAt < ms) latencies.push((await client.echo(connection)).ms);
  }
  try {
    await Promise.all(connections.map(keepCalling));
    const seconds = (performance.now() - startedAt) / 1000;
    const own = process.cpuUsage(ownBefore);
    await sleep(SETTLE_MS);
    const sorted = Float64Array.from(latencies).sort();
    return {
      cpu: (target.readCPUMicroseconds() - cpuBefore) / sorted.length,
      rate: sorted.length / seconds,
      p50: sorted[Math.floor(sorted.length * 0.5)],
      p99: sorted[Math.floor(sorted.length * 0.99)],
      generatorCPU: (own.user + own.system) / sorted.length,
      generatorShare: (own.user + own.system) / 1e6 / seconds,
    };
  } finally {
    for (const connection of connections) connection.close();
  }
}

/**
 * Measures each case once a round, in alternating order so that a drift of the machine favours none.
 * Gives each case back with its `samples`, one a round.
 */
export async function interleave(cases, rounds, measure) {
  const results = cases.map((entry) => ({ ...entry, samples: [] }));
  for (let round = 0; round < rounds; round++)
    for (const result of round % 2 ? results.toReversed() : results)
      result.samples.push(await measure(result));
  return results;
}

/** Warms every case up, and then interleaves rounds of load. */
export async function compareUnderLoad(cases, { warmUpMs, rounds, roundMs }) {
  // The cases of one process share its warm-up.
  for (const entry of cases)
    await applyLoad(entry, warmUpMs / cases.filter(({ target }) => target === entry.target).length);
  return interleave(cases, rounds, (entry) => applyLoad(entry, roundMs));
}

export const medianOf = ({ samples }, key) => median(samples.map((sample) => sample[key]));

/** The median of the rounds' own ratios, which is steadier than a ratio of medians. */
export const ratioOf = (ours, theirs, key) =>
  median(ours.samples.map((sample, round) => sample[key] / theirs.samples[round][key]));

/** The result that is best by one figure: the lowest, but for a rate. */
export const findBest = (results, key) =>
  results.toSorted((a, b) => (medianOf(a, key) - medianOf(b, key)) * (key === 'rate' ? -1 : 1))[0];
