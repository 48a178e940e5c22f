import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { setupFolder } from '../harness/gateway.js';

/** A Node program in a scratch folder of its own, which is stopped when the test ends. */
export function startService(args: string[], env: object) {
  const { dir, received } = setupFolder();
  const child = spawn(process.execPath, args, {
    cwd: dir,
    env: { PATH: process.env.PATH, HOME: dir, ...env },
  });
  const exited = once(child, 'close').then(([code]) => code);
  const stop = () => {
    child.kill('SIGINT');
    return exited;
  };
  const service = { dir, stdout: '', stderr: '', exited, stop, received };
  for (const name of ['stdout', 'stderr'])
    child[name]
      .setEncoding('utf8')
      .on('data', (text) => Object.assign(service, { [name]: service[name] + text }));
  onTestFinished(async () => void (await stop()));
  return service;
}

/** Creates a tunnel, starts its service, and waits until the gateway has read its lists. */
export async function publishThrough(gateway, name: string, args: string[], env: object = {}) {
  const { stdout: token } = await gateway.run('tunnels', 'create', name);
  const service = startService(args, { GATEHOUSE_URL: gateway.url, GATEHOUSE_TOKEN: token.trim(), ...env });
  await expect.poll(() => gateway.stderr + service.stderr).toContain(`"${name}" is connected`);
  return service;
}
