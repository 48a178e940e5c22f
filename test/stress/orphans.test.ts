import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../src/platform/clock.js';
import { endOrphans, recordChild } from '../../src/upstreams/stdio/orphans.js';
import { createFolder, fixture, isAlive, MAIN, setupFolder, setupGateway } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';
import { isFull, sized } from './size.js';

/** A sandbox ends with its gateway, and so leaves no orphans. */
const UNCONFINED = { sandbox: false };
const listRecords = (dataDir) => readdirSync(dataDir).filter((name) => name.startsWith('child-'));
const killAtEnd = (pids) =>
  onTestFinished(() => pids.filter(isAlive).forEach((pid) => void process.kill(pid, 9)));

test('what outlives a killed gateway is ended at the next start, with its process group', async () => {
  const mcpServers = { stubborn: fixture({ stubborn: true }, UNCONFINED), wrapper: fixture({}, UNCONFINED) };
  const gateway = await setupGateway({ config: { mcpServers } });
  const client = createClient(gateway, await gateway.createToken());
  const rounds = sized(1, 10);
  for (let round = 0; round < rounds; round++) {
    const pidOf = async (server) => JSON.parse(await client.callText(`${server}_about`)).pid;
    const orphans = [await pidOf('stubborn'), Number(await client.callText('stubborn_spawn'))];
    // Only /proc can prove whose a group is once its leader has gone.
    if (process.platform === 'linux') orphans.push(Number(await client.callText('wrapper_spawn')));
    killAtEnd(orphans);
    const wrapper = await pidOf('wrapper');

    await gateway.stop('SIGKILL');
    process.kill(wrapper);
    await expect.poll(() => isAlive(wrapper)).toBe(false);
    expect(orphans.filter(isAlive)).toStrictEqual(orphans);
    if (round === rounds - 1) gateway.writeConfig({ mcpServers: { other: fixture() } });
    await gateway.start();

    expect(orphans.filter(isAlive)).toStrictEqual([]);
    await expect
      .poll(() => gateway.stderr)
      .toContain(`ending server "stubborn" (process group ${orphans[0]})`);
  }
  await expect.poll(() => listRecords(gateway.dataDir)).toHaveLength(1);
  await gateway.stop();
  expect(listRecords(gateway.dataDir)).toStrictEqual([]);
  if (isFull) console.log(`${rounds} kills: no process and no record left`);
});

test("a private gateway's children are ended only once it is dead", async () => {
  const { dir, dataDir, env } = setupFolder({ config: { mcpServers: { fx: fixture({}, UNCONFINED) } } });
  const context = { dataDir, clock: systemClock, output: { warn() {} } };
  const bridge = spawn(process.execPath, [MAIN, 'stdio'], { cwd: dir, env });
  onTestFinished(() => void bridge.kill());
  let answers = '';
  bridge.stdout.on('data', (text) => (answers += text));
  bridge.stdin.write('{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fx_spawn"}}\n');
  await expect.poll(() => answers).toMatch(/"text":"\d+"/);
  const pid = Number(/"text":"(\d+)"/.exec(answers)[1]);
  killAtEnd([pid]);

  await endOrphans(context);
  expect(isAlive(pid)).toBe(true);

  bridge.kill('SIGKILL');
  await once(bridge, 'exit');
  await endOrphans(context);
  expect(isAlive(pid)).toBe(false);
});

test.each([...new Set([process.platform, 'darwin'])])(
  'as on %s, a process that only has the pid of a record is never signalled',
  async (platform) => {
    const warnings = [];
    const dataDir = createFolder();
    const context = {
      dataDir,
      platform,
      clock: systemClock,
      output: { warn: (text) => warnings.push(text) },
    };
    const recordOf = ({ pid }) => listRecords(dataDir).find((name) => name.match(`^child-\\d+-${pid}\\b`));
    function plant(script, edit) {
      const child = spawn('sh', ['-c', script], { detached: true });
      onTestFinished(() => void (child.exitCode ?? child.signalCode ?? child.kill()));
      recordChild('fx', child.pid, context);
      const path = join(dataDir, recordOf(child));
      writeFileSync(path, JSON.stringify(edit(JSON.parse(readFileSync(path, 'utf8')))));
      return child;
    }
    const abandoned = (record) => ({ ...record, gateway: { ...record.gateway, birth: 'earlier' } });
    const reused = (rewrite) => (record) =>
      abandoned({ ...record, heirlooms: [], child: { ...record.child, birth: rewrite(record.child.birth) } });

    const orphan = plant('exec sleep 60', abandoned);
    const ofLiveGateway = plant('exec sleep 60', (record) => record);
    // In another container, a living replica's pid means nothing here, and its child's may match one of ours.
    const ofOtherRealm = plant('exec sleep 60', abandoned);
    const elsewhere = `child-${process.pid}-${ofOtherRealm.pid}-0123456789ab.json`;
    renameSync(join(dataDir, recordOf(ofOtherRealm)), join(dataDir, elsewhere));
    const ancient = join(dataDir, 'child-1-7-0123456789ab.json');
    writeFileSync(ancient, '{}');
    utimesSync(ancient, 0, 0);
    const bornLater = plant(
      'exec sleep 60',
      reused((birth) => `${birth}0`),
    );
    const ofLaterBoot = plant(
      'exec sleep 60',
      reused((birth) => `0${birth}`),
    );
    const daemonizer = plant('read go; sleep 60 & echo $!', reused(String));
    daemonizer.stdin.end();
    const [[printed]] = await Promise.all([once(daemonizer.stdout, 'data'), once(daemonizer, 'exit')]);
    killAtEnd([Number(printed)]);
    writeFileSync(join(dataDir, `child-${daemonizer.pid}-7.json`), '{"server":"fx","chi');

    await endOrphans(context);

    expect(isAlive(orphan.pid)).toBe(false);
    const strangers = [ofLiveGateway.pid, ofOtherRealm.pid, bornLater.pid, ofLaterBoot.pid, Number(printed)];
    expect(strangers.filter(isAlive)).toStrictEqual(strangers);
    expect(warnings).toHaveLength(1);
    expect(listRecords(dataDir)).toStrictEqual([recordOf(ofLiveGateway), elsewhere].sort());
  },
);
