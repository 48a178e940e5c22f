import { expect } from 'vitest';
import { fixture } from '../harness/gateway.js';
import { createClient } from '../harness/mcp.js';

/** As markup, this adds an element that no page of ours has. */
export const MARKUP = '"></pre></textarea><marquee>x</marquee>';

const object = (properties, required = []) => ({ type: 'object', properties, required });

const TOOLS = [
  {
    name: 'echo',
    description: `Repeats ${MARKUP}`,
    inputSchema: object({ text: { type: 'string', title: MARKUP } }, ['text']),
  },
  {
    name: 'raw',
    inputSchema: object({ password: { type: 'string', writeOnly: true } }),
    outputSchema: object({ key: { type: 'string', writeOnly: true } }),
  },
  { name: 'deploy', inputSchema: object({ password: { type: 'string', writeOnly: true } }) },
  MARKUP,
  'write',
  'scribble',
  'about',
  'crash',
  'setTools',
];

export const CONFIG = {
  audit: { bodies: true },
  mcpServers: {
    fx: fixture(
      { tools: TOOLS },
      { ask: ['write', 'deploy', '*marquee*'], pin: 'hold', env: { API_KEY: 'sk-upstream-secret' } },
    ),
  },
};

/** A client that may use everything, once the server has listed its tools. */
export async function connectAgent(gateway) {
  const token = await gateway.createToken();
  const client = createClient(gateway, token);
  await expect.poll(client.listNames).toContain('fx_echo');
  return {
    ...client,
    token,
    /** Makes a call that is held, and returns the path of its approval page. */
    async hold(name, args) {
      const text = await client.callText(name, args);
      expect(text).toMatch(/^approval_required:/);
      return /\/asks\/[\w-]+/.exec(text)[0];
    },
    describeEcho: (description) =>
      client.call('fx_setTools', { tools: [{ ...TOOLS[0], description }, ...TOOLS.slice(1)] }),
  };
}
