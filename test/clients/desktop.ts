import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect, onTestFailed, onTestFinished } from 'vitest';
import { createFolder } from '../harness/gateway.js';
import { approve } from '../harness/oauth.js';
import { PROGRAMS_BIN } from './programs.js';

export const QUIET_CODEX_CONFIG = `check_for_update_on_startup = false
mcp_oauth_credentials_store = "file"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
apps = false
plugins = false
`;

/** Somebody's computer: an empty HOME, the clients on PATH, and a browser that only notes what it should open. */
export function setupDesktop(gateway, extraEnv = {}) {
  const home = createFolder();
  const opened = join(home, 'opened-urls');
  const browserBin = join(home, 'bin');
  const env = {
    PATH: [browserBin, PROGRAMS_BIN, dirname(process.execPath), process.env.PATH].join(delimiter),
    HOME: home,
    TMPDIR: home,
    TERM: 'xterm',
    BROWSER: join(browserBin, 'xdg-open'),
    DO_NOT_TRACK: '1',
    DISABLE_TELEMETRY: '1',
    DISABLE_AUTOUPDATER: '1',
    DISABLE_ERROR_REPORTING: '1',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    NO_UPDATE_NOTIFIER: '1',
    ...extraEnv,
  };

  function writeFile(path, content, mode = 0o600) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), content, { mode });
  }
  writeFile('bin/xdg-open', `#!/bin/sh\nprintf '%s\\n' "$1" >> ${quote(opened)}\n`, 0o700);

  function start(command, ...args) {
    // A group of its own, because the launchers start the real program as a child.
    const child = spawn(command, args, { cwd: home, env, detached: true });
    const closed = once(child, 'close');
    let stdout = '';
    let both = '';
    child.stdout.setEncoding('utf8').on('data', (text) => {
      stdout += text;
      both += text;
    });
    child.stderr.setEncoding('utf8').on('data', (text) => {
      both += text;
    });
    const output = () => stripVTControlCharacters(both);
    onTestFailed(() => console.error(`$ ${command} ${args.join(' ')}\n${output()}`));
    async function stop() {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, 'SIGKILL');
      await closed;
    }
    onTestFinished(stop);

    return {
      stop,
      stdin: child.stdin,
      waitFor: (text) => expect.poll(output).toContain(text),
      /** Waits for exit code 0, and gives all that it printed. */
      async succeed() {
        await expect.poll(() => child.exitCode ?? child.signalCode).not.toBeNull();
        await closed;
        expect(child.exitCode).toBe(0);
        return output();
      },
      notify: (method) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', method })}\n`),
      /** One JSON-RPC exchange on its stdin and stdout. The method serves as the id. */
      async request(method, params = {}) {
        child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: method, method, params })}\n`);
        const messages = () => completeLines(stdout).map((line) => JSON.parse(line));
        const findAnswer = () => messages().find(({ id }) => id === method);
        await expect.poll(findAnswer).toBeDefined();
        expect(findAnswer().error).toBeUndefined();
        return findAnswer().result;
      },
    };
  }

  return {
    home,
    env,
    writeFile,
    start,
    run(command, ...args) {
      const program = start(command, ...args);
      program.stdin.end();
      return program.succeed();
    },
    /** For the programs that sign in only when a person is at a terminal. */
    startInTerminal: (...words) =>
      start('script', '-qec', `stty cols 200 rows 50; ${words.map(quote).join(' ')}`, '/dev/null'),

    /** Takes the URL that a client opened through the code and consent pages, and back to the client. */
    async signInWithBrowser() {
      const urls = () => (existsSync(opened) ? completeLines(readFileSync(opened, 'utf8')) : []);
      await expect.poll(urls).not.toHaveLength(0);
      const callback = await approve(gateway, urls()[0]);
      rmSync(opened);
      const response = await fetch(callback, { redirect: 'manual' });
      expect(response.status, await response.text()).toBeLessThan(400);
    },
  };
}

function completeLines(text) {
  return text.split('\n').slice(0, -1);
}

function quote(word) {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
