import { setImmediate } from 'node:timers/promises';
import * as asks from '../../src/cli/commands/asks.js';
import { audit } from '../../src/cli/commands/audit.js';
import * as devices from '../../src/cli/commands/devices.js';
import * as grants from '../../src/cli/commands/grants.js';
import { edit } from '../../src/cli/commands/grants.js';
import * as groups from '../../src/cli/commands/groups.js';
import { login } from '../../src/cli/commands/login.js';
import * as servers from '../../src/cli/commands/servers.js';
import * as tokens from '../../src/cli/commands/tokens.js';
import * as users from '../../src/cli/commands/users.js';
import { loadConfig } from '../../src/config/loader.js';
import { createOutput } from '../../src/platform/output.js';
import { postForm } from '../harness/http.js';
import { cookiesOf, sessionHeaders } from '../harness/owner.js';

const COMMANDS = {
  asks,
  devices,
  groups,
  servers,
  tokens,
  users,
  grants: { ...grants, edit },
  '': { audit, login },
};

/** The code of the commands in the test's process, which saves starting one. Each opens the store anew, as they do. */
export function manage(gateway) {
  const { dir, env } = gateway;
  let count = 0;

  /** Takes `users.setLevel` or `.audit`, and returns all that it printed. */
  async function command(path: string, subject = '', options: object = {}) {
    const [noun, verb] = path.split('.');
    const printed = { stdout: '', stderr: '' };
    const sink = (name) => ({ write: (text) => (printed[name] += text) });
    const output = createOutput({ stdout: sink('stdout'), stderr: sink('stderr') });
    // A gateway in this process must first finish its transaction, since SQLite would wait for it by blocking.
    await setImmediate();
    await COMMANDS[noun][verb](loadConfig({ flags: {}, env, cwd: dir }), options, output, subject);
    output.flush();
    return { stdout: printed.stdout.trim(), stderr: printed.stderr };
  }

  const orNone = (operands: string[]) => ({ operands, none: operands.length === 0 });
  return {
    command,
    list: async (noun: string, options = {}) =>
      JSON.parse((await command(`${noun}.list`, '', { json: true, ...options })).stdout),
    trail: async (options = {}) =>
      (await command('.audit', '', { json: true, ...options })).stdout
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    add: (name: string, options = {}) => command('users.add', name, options),
    remove: (name: string) => command('users.remove', name),
    setLevel: (name: string, level: string) => command('users.setLevel', name, { operands: [level] }),
    setCeiling: (name: string, ...rules: string[]) => command('users.setCeiling', name, orNone(rules)),
    setGroups: (name: string, ...names: string[]) => command('users.setGroups', name, orNone(names)),
    setGroupCeiling: (name: string, ...rules: string[]) => command('groups.setCeiling', name, orNone(rules)),
    /** Uses a link from `login --user`, as a script would. */
    async signIn(user: string) {
      const { origin } = gateway;
      const link = (await command('.login', '', { user })).stdout;
      const response = await postForm(gateway, link.split('?')[0], { link }, { origin });
      const cookie = cookiesOf(response);
      const ownerKey = /data-owner-key="([^"]+)"/.exec(response.text)?.[1];
      return {
        cookie,
        headers: sessionHeaders(cookie, ownerKey),
        post: (path, fields) => postForm(gateway, path, { ...fields, ownerKey }, { origin, cookie }),
      };
    },
    token: async (user: string, { name = `token-${++count}`, ...options }: Record<string, unknown> = {}) =>
      (await command('tokens.create', name as string, { allow: ['*'], user, ...options })).stdout,
  };
}
