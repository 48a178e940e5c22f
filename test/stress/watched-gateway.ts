import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'vitest';
import { ROOT, setupGateway } from '../harness/gateway.js';
import { isFull } from './size.js';

export const KIB = 1024;
export const MIB = 1024 * KIB;

const REPORTER = pathToFileURL(join(ROOT, 'test/fixtures/report-vitals.js'));

/** The real process, with its heap capped at 512 MB, which can say what it holds. Sizes are in MiB. */
export async function setupWatchedGateway(config) {
  const env = { NODE_OPTIONS: `--max-old-space-size=512 --import=${REPORTER}` };
  const gateway = await setupGateway({ config, env });
  await gateway.settled();

  async function vitals() {
    const path = join(gateway.dir, 'vitals.json');
    rmSync(path, { force: true });
    process.kill(gateway.pid, 'SIGUSR2');
    await expect.poll(() => existsSync(path), { interval: 10 }).toBe(true);
    return JSON.parse(readFileSync(path, 'utf8'));
  }

  /** Waits until it holds no more than at `level`, give or take `slack` MiB. */
  async function returnsTo(level, slack) {
    let now = level;
    const findExcess = async () => {
      now = await vitals();
      const allowed = { processes: 0, descriptors: 0, timers: 0, heap: slack, buffers: slack };
      return Object.entries(allowed)
        .filter(([name, extra]) => now[name] > level[name] + extra)
        .map(([name]) => `${name}: ${level[name]} to ${now[name]}`);
    };
    await expect.poll(findExcess, { interval: 300 }).toStrictEqual([]);
    return now;
  }

  return Object.assign(gateway, { vitals, returnsTo });
}

export function report(name, figures) {
  if (isFull) console.log(`${name}: ${JSON.stringify(figures).replaceAll('"', '')}`);
}

export const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** Runs `count` jobs, `width` at a time. */
export async function inLanes(count, width, run) {
  let next = 0;
  await times(width, async () => {
    while (next < count) await run(next++);
  });
}

export function tally(outcomes) {
  const counts = {};
  for (const outcome of outcomes) counts[outcome] = (counts[outcome] ?? 0) + 1;
  return counts;
}
