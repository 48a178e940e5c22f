// What tests of the sandbox share: whether this machine has one, and a server that runs their code inside it.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { MAIN, ROOT } from './gateway.js';

const NOBODY = 65_534;

function worksFor(uid: number | undefined): boolean {
  const args = [
    '--dev-bind',
    '/',
    '/',
    '--unshare-all',
    '--proc',
    '/proc',
    process.execPath,
    MAIN,
    '--version',
  ];
  return spawnSync('bwrap', args, { uid, gid: uid }).status === 0;
}

export const HAS_SANDBOX = worksFor(undefined);

/** Lists the users for whom bubblewrap works here. Root also runs the tests as an ordinary user. */
export function listSandboxUsers(): { name: string; uid: number | undefined }[] {
  if (!HAS_SANDBOX) return [];
  if (process.getuid?.() !== 0) return [{ name: 'an ordinary user', uid: undefined }];
  return [
    { name: 'root', uid: undefined },
    ...(worksFor(NOBODY) ? [{ name: 'an ordinary user', uid: NOBODY }] : []),
  ];
}

/** A config entry for a server whose tool `run` evaluates `code`, and answers with its value or its error's code. */
export function scriptServer({ args = [] as string[], ...entry } = {}) {
  return {
    command: process.execPath,
    args: [join(ROOT, 'test/fixtures/script-server.js'), ...args],
    ...entry,
  };
}
