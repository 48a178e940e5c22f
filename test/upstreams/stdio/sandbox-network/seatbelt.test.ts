import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { buildSeatbeltScript } from '../../../../src/upstreams/stdio/sandbox/seatbelt.js';

const PLAN = {
  ...{ name: 'box', command: 'server', args: [], env: {}, cwd: '/', isStrict: true, hasNetwork: false },
  ...{ read: ['/Users/ada/papers'], write: ['/Users/ada/data/servers/box'], files: [], readOnly: [] },
  listHidden: () => ['/Users/ada/data'],
};

/** Seatbelt cannot run here, so the shell prints the words that it would have run. */
function listWords(plan): string[] {
  const script = buildSeatbeltScript(plan).replace(/^exec /, "printf '%s\\0' ");
  return execFileSync('/bin/sh', ['-c', script, 'sandbox', 'server', 'two words'], {
    encoding: 'utf8',
  }).split('\0');
}

test.skipIf(process.platform === 'win32')(
  "a Seatbelt profile has the plan's files, and no port but its proxy's",
  () => {
    const [program, , profile, ...rest] = listWords({ ...PLAN, proxyPort: 4321 });

    expect([program, ...rest]).toStrictEqual([
      '/usr/bin/sandbox-exec',
      '/bin/sh',
      '-c',
      'exec "$0" "$@"',
      'server',
      'two words',
      '',
    ]);
    expect(profile.match(/\(allow network-outbound.*|\(allow network\*/g)).toStrictEqual([
      '(allow network-outbound (remote ip "localhost:4321"))',
    ]);
    expect(profile).toMatch(/\(deny file-read\*\n(?: .*\n)*? +\(subpath "\/Users"\)/);
    expect(profile).toMatch(/\(allow file-read\*\n +\(subpath "\/Users\/ada\/papers"\)/);
    expect(profile).toMatch(
      /\(allow file-write\*\n +\(subpath "\/dev\/null"\)\n +\(subpath "\/Users\/ada\/data\/servers\/box"\)\n +\(with/,
    );
  },
);

test.each([
  [{ hasNetwork: true }, 'would open every Unix socket'],
  [{ write: ['/Users/ada', ...PLAN.write] }, 'both around and inside /Users/ada/data'],
  [{ read: ['/Users/ada/[ab]'] }, 'cannot name /Users/ada/[ab]'],
])('a plan that Seatbelt cannot enforce is refused: %j', (change, message) => {
  expect(() => buildSeatbeltScript({ ...PLAN, ...change })).toThrow(message);
});
