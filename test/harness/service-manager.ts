// Gives a folder's commands a stand-in for systemd, so that no test touches the machine's own.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createFolder, ROOT } from './gateway.js';

/** The service is stopped when the test ends. */
export function useServiceManager({ env }: { env: { PATH?: string } }) {
  const state = createFolder();
  const install = (name: string, script: string) =>
    writeFileSync(join(state, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  install(
    'systemctl',
    `exec '${process.execPath}' '${join(ROOT, 'test/fixtures/systemctl.js')}' '${state}' "$@"`,
  );
  install('journalctl', `cat '${state}/log'`);
  env.PATH = `${state}${delimiter}${env.PATH}`;
  onTestFinished(() => void execFileSync(join(state, 'systemctl'), ['--user', 'stop']));
  const read = (name: string) =>
    existsSync(join(state, name)) ? readFileSync(join(state, name), 'utf8') : '';
  return {
    pid: () => Number(read('pid')),
    log: () => read('log'),
    isEnabled: () => read('enabled') !== '',
    /** Makes it answer as systemctl does in a session that has no user instance. */
    disconnect: () =>
      install('systemctl', '[ "$2" = stop ] && exit; echo Failed to connect to bus >&2; exit 1'),
  };
}
