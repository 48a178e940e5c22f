import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, statSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Encrypter, generateIdentity, identityToRecipient } from 'age-encryption';
import { describe, expect, test } from 'vitest';
import { createFolder, MAIN, setupFolder } from '../harness/gateway.js';
import { IS_ON_POSTGRES } from '../harness/postgres.js';

const PASSPHRASE = 'four quiet herons é';

function setup(config?) {
  const scratch = createFolder();
  const folder = setupFolder({ config, env: { TMPDIR: scratch } });
  const run = (args, input = '') =>
    spawnSync(process.execPath, [MAIN, ...args], {
      cwd: folder.dir,
      env: folder.env,
      input,
      encoding: 'utf8',
    });
  return { ...folder, scratch, run };
}

async function setupSource() {
  const source = setup({ mcpServers: {} });
  await source.createToken(['*'], 'nightly');
  const identity = await generateIdentity();
  const target = createFolder();
  return {
    source,
    target,
    file: join(target, 'gateway.age'),
    identity,
    key: await identityToRecipient(identity),
  };
}

describe.skipIf(IS_ON_POSTGRES)('an encrypted backup', () => {
  test('opens only with its passphrase, and leaves no plain copy', async () => {
    const { source, target, file } = await setupSource();
    expect(source.run(['backup', file, '--passphrase'], `${PASSPHRASE}\n`).status).toBe(0);
    expect(readFileSync(file, 'latin1')).not.toMatch(/nightly|SQLite/);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(readdirSync(target)).toStrictEqual(['gateway.age']);
    expect(readdirSync(source.dataDir).join()).not.toContain('unencrypted');

    expect(source.run(['backup', file, '--passphrase'], `${PASSPHRASE}\n`).status).toBe(0);

    const fresh = setup();
    expect(fresh.run(['restore', file], 'another one\n').stderr).toContain('that passphrase does not open');
    expect(existsSync(fresh.dataDir)).toBe(false);
    expect(fresh.run(['restore', file], `\ufeff${PASSPHRASE}\r\n`).status).toBe(0);
    expect(await fresh.list('tokens')).toMatchObject([{ name: 'nightly' }]);
    expect(readdirSync(fresh.scratch)).toStrictEqual([]);
  });

  test("opens only whole, and with a recipient's identity file", async () => {
    const { source, target, file, identity, key } = await setupSource();
    const other = await identityToRecipient(await generateIdentity());
    expect(source.run(['backup', file, '--recipient', other, '--recipient', key]).stderr).toBe('');
    const [mine, wrong, cut] = ['mine', 'wrong', 'cut'].map((name) => join(target, name));
    writeFileSync(mine, `\ufeff# public key: ${key}\r\n${identity}\r\n`, 'utf16le');
    writeFileSync(wrong, await generateIdentity());
    writeFileSync(cut, readFileSync(file).subarray(0, -100));

    const fresh = setup();
    expect(fresh.run(['restore', file]).stderr).toContain('--identity');
    expect(fresh.run(['restore', file, '--identity', wrong]).stderr).toContain('that identity does not open');
    expect(fresh.run(['restore', cut, '--identity', mine]).stderr).toContain('cut short');
    expect([existsSync(fresh.dataDir), readdirSync(fresh.scratch)]).toStrictEqual([false, []]);
    expect(fresh.run(['restore', file, '--identity', mine]).status).toBe(0);
    expect(await fresh.list('tokens')).toMatchObject([{ name: 'nightly' }]);
  });

  test('replaces an earlier backup, and no other age file', async () => {
    const { source, file, key } = await setupSource();
    const backUp = () => source.run(['backup', file, '--recipient', key]);
    expect([backUp().status, backUp().status]).toStrictEqual([0, 0]);
    const encrypter = new Encrypter();
    encrypter.addRecipient(key);
    const diary = Buffer.from(await encrypter.encrypt('diary'));
    writeFileSync(file, diary);

    expect(backUp().stderr).toContain('may not be a backup');
    expect(readFileSync(file)).toStrictEqual(diary);
  });

  test('leaves no plain copy when its restore is killed', async () => {
    const { source, target, file, identity, key } = await setupSource();
    source.run(['backup', file, '--recipient', key]);
    writeFileSync(join(target, 'identity'), identity);
    const { dir: cwd, env, scratch } = setup();
    // The data folder appears after the backup has been decrypted.
    const place = createFolder();
    const args = ['restore', file, '--identity', join(target, 'identity'), '--data-dir', join(place, 'data')];
    const watcher = watch(place, () => child.kill('SIGKILL'));
    const child = spawn(process.execPath, [MAIN, ...args], { cwd, env, stdio: 'ignore' });

    await once(child, 'exit');
    watcher.close();

    expect([readdirSync(place), readdirSync(scratch)]).toStrictEqual([['data'], []]);
  });

  test('is not replaced by a plain one, nor by one with a mistaken key', async () => {
    const { source, target, identity, key } = await setupSource();
    const file = join(target, 'gateway.backup');
    source.run(['backup', file, '--recipient', key]);
    const before = readFileSync(file, 'base64');

    expect(source.run(['backup', file]).stderr).toContain('Add --passphrase or --recipient');
    expect(source.run(['backup', file, '--passphrase']).stderr).toContain('12 characters');
    const { stderr } = source.run(['backup', file, '--recipient', identity]);
    expect(stderr).toContain('not a public age key');
    expect(stderr).not.toContain(identity);
    expect(readFileSync(file, 'base64')).toBe(before);
    expect(source.run(['backup', file, '--recipient', key]).status).toBe(0);
  });
});
