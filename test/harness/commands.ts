import { type ChildProcess, execFile, fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../../dist/main.js', import.meta.url));
const RUNNER = new URL('command-runner.js', import.meta.url);
const TIMEOUT_MS = 30_000;
const END_OF_OUTPUT = /\0exit (\d+)\0$/;
const MAX_IDLE = 2;

/** These start servers or read what a gateway writes in the background, so they get a process of their own. */
const RUNS_ALONE = /^(serve|stdio|connect|forward|setup|service|doctor|tools|call|status|audit)$/;

interface Outcome {
  code: number;
  stdout: string;
  stderr: string;
}

const idle: ChildProcess[] = [];

/** Runs a command line of the bundle in another process, which is reused where the command allows it. */
export function runCommand(args: string[], cwd: string, env: NodeJS.ProcessEnv): Promise<Outcome> {
  // Node reads its own variables only when it starts.
  const setsUpNode = Object.keys(env).some((name) => name.startsWith('NODE_'));
  if (!setsUpNode && !RUNS_ALONE.test(args[0])) return runInRunner(args.map(String), cwd, env);
  return new Promise((resolve) => {
    execFile(process.execPath, [MAIN, ...args], { cwd, env, timeout: TIMEOUT_MS }, (error, stdout, stderr) =>
      resolve({ code: error ? (error.code as number) : 0, stdout, stderr }),
    );
  });
}

async function runInRunner(args, cwd, env): Promise<Outcome> {
  const runner = idle.pop() ?? fork(RUNNER, { env: {}, execArgv: [], silent: true });
  const timer = setTimeout(() => runner.kill(), TIMEOUT_MS);
  const exited = new Promise((resolve) => runner.once('exit', resolve));
  runner.send({ args, cwd, env });
  const [stdout, stderr] = await Promise.all([readOutput(runner.stdout), readOutput(runner.stderr)]);
  const ended = END_OF_OUTPUT.exec(stdout);
  const code = Number(ended ? ended[1] : ((await exited) ?? Number.NaN));
  clearTimeout(timer);
  runner.removeAllListeners('exit');
  if (ended && idle.length < MAX_IDLE) idle.push(runner);
  else if (ended) runner.kill();
  return { code, stdout: stdout.replace(END_OF_OUTPUT, ''), stderr: stderr.replace(END_OF_OUTPUT, '') };
}

function readOutput(stream): Promise<string> {
  let text = '';
  return new Promise((resolve) => {
    const finish = () => {
      stream.off('data', add).off('end', finish);
      resolve(text);
    };
    const add = (chunk) => {
      text += chunk;
      if (END_OF_OUTPUT.test(text)) finish();
    };
    stream.setEncoding('utf8').on('data', add).on('end', finish);
  });
}
