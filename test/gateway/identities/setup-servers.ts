import { expect, onTestFinished } from 'vitest';
import { startGateway } from '../../../src/app/serve.js';
import { loadConfig } from '../../../src/config/loader.js';
import { systemClock } from '../../../src/platform/clock.js';
import { createOutput } from '../../../src/platform/output.js';
import { fixture, setupInProcessGateway } from '../../harness/gateway.js';
import { createClient } from '../../harness/mcp.js';
import { select } from '../../harness/store.js';

/** An entry for a program with the tools `echo` and `write`. What reaches it is recorded under its name. */
export function program(record: string, entry = {}) {
  return fixture({ record, tools: ['echo', 'write'] }, entry);
}

/** Runs a command's code in the test's process, and returns what it printed. */
export async function runCommand({ dir, env }, command, options = {}, ...args) {
  let printed = '';
  const sink = { write: (text) => (printed += text) };
  const output = createOutput({ stdout: sink, stderr: sink });
  await command(loadConfig({ flags: {}, env, cwd: dir }), options, output, ...args);
  output.flush();
  return printed.trim();
}

/** Gives a gateway the steps that these tests share. */
export function withSteps(gateway) {
  let tokens = 0;
  function started(names: string[]) {
    const query = `select "name" from "upstreams" where "state" != 'starting'`;
    const listStarted = () => select(gateway, query).map(({ name }) => name);
    return expect.poll(listStarted, { interval: 20 }).toEqual(expect.arrayContaining(names));
  }

  return Object.assign(gateway, {
    started,
    async addClient(terms: { allow: string[]; ask?: string[]; user?: string }) {
      const { create } = await import('../../../src/cli/commands/tokens.js');
      const printed = await runCommand(gateway, create, terms, `client-${++tokens}`);
      const client = createClient(gateway, /gth_\S+/.exec(printed)?.[0]);
      /** `ran`, `unknown`, or the code of the tool error. */
      async function attempt(tool: string, args = {}) {
        const { result, error } = await client.call(tool, args);
        if (error) return /^Unknown/.test(error.message) ? 'unknown' : error.message;
        return result.isError ? result.content[0].text.split(':')[0] : 'ran';
      }
      return Object.assign(client, { attempt });
    },
    async listGrants() {
      const { list } = await import('../../../src/cli/commands/grants.js');
      return JSON.parse(await runCommand(gateway, list, { json: true }));
    },
    /** Saves the config, and waits until the gateway has applied it. */
    async save(mcpServers, rest = {}) {
      const seen = gateway.stdout.length;
      gateway.writeConfig({ mcpServers, ...rest });
      await expect.poll(() => gateway.stdout.slice(seen), { interval: 10 }).toContain('reload:');
      await started(Object.keys(mcpServers));
    },
    /** Stops the gateway, does something, and starts it again. */
    async restart(meanwhile = (): unknown => undefined, commandLine?: string[]) {
      await gateway.stop();
      await meanwhile();
      const sink = { write: (text) => (gateway.stdout += text) };
      const { env, dir: cwd } = gateway;
      const running = await startGateway({
        config: loadConfig({ flags: { port: '0' }, env, cwd, commandLine }),
        env,
        clock: systemClock,
        output: createOutput({ stdout: sink, stderr: sink }),
      });
      onTestFinished(running.stop);
      Object.assign(gateway, { port: running.port, stop: running.stop });
    },
  });
}

export async function setupServers(mcpServers, rest = {}) {
  return withSteps(await setupInProcessGateway({ config: { mcpServers, ...rest } }));
}
