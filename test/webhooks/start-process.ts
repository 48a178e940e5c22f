import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { MAIN } from '../harness/gateway.js';

/** A Node process in a folder of the harness, which is killed when the test ends. */
export function startProcess({ dir, env }, args: string[], moreEnv = {}) {
  const child = spawn(process.execPath, args, { cwd: dir, env: { ...env, ...moreEnv } });
  const closed = once(child, 'close').then(([code]) => code);
  const running = {
    output: '',
    closed,
    stop(signal: NodeJS.Signals = 'SIGKILL') {
      child.kill(signal);
      return closed;
    },
  };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => {
      running.output += text;
    });
  onTestFinished(async () => void (await running.stop()));
  return running;
}

export function startCommand(gateway, token: string, ...args: (string | number)[]) {
  const command = [MAIN, 'forward', '--url', gateway.origin, ...args.map(String)];
  return startProcess(gateway, command, { GATEHOUSE_TOKEN: token });
}
