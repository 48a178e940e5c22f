// The upstream for an MCP server that runs as a child process.
import type { StdioServerConfig } from '../../config/config.js';
import type { Attempt, Dialer } from '../mcp/dialer.js';
import { negotiate } from '../mcp/handshake.js';
import { MCPUpstream } from '../mcp/mcp-upstream.js';
import { ServerLog } from '../mcp/server-log.js';
import type { Confinement, Upstream } from '../upstream.js';
import { type Child, explainSpawnFault, type StdioContext, spawnChild } from './child-process.js';

const PROBE_MS = 3000;

const MAY_BE_SANDBOX =
  /bwrap:|new privileges|EACCES|EROFS|ENOENT|permission|read-only|no such file|not found|no module|cannot find/i;
const SANDBOX_ADVICE = {
  strict: ' If its sandbox lacks a file, add that to "sandbox.read" or "sandbox.write".',
  default: ' If it needs sudo or the gateway\'s own files, set "sandbox": false.',
  none: '',
};

export function startStdioUpstream(config: StdioServerConfig, context: StdioContext): Upstream {
  const { clock, output } = context;
  const log = new ServerLog(config, clock, output);
  let survivesProbe = true;
  let confinement: Confinement | undefined;

  async function spawn(attempt: Attempt): Promise<Child> {
    const prepared = await context.sandbox.prepare(config, {
      clock,
      log,
      cancellation: attempt.cancellation,
    });
    confinement = prepared.confinement;
    if (attempt.cancellation.cancelled) throw new Error('the attempt was given up');
    try {
      const child = spawnChild(prepared.start, config, context, log);
      attempt.track(child);
      return child;
    } catch (error) {
      throw new Error(explainSpawnFault(error, config));
    }
  }

  async function dial(attempt: Attempt, probes = survivesProbe): ReturnType<Dialer['dial']> {
    const child = await spawn(attempt);
    try {
      const handshake = await negotiate(child.peer, {
        offer: attempt.offer,
        probe: probes ? { clock, ms: PROBE_MS } : 'never',
      });
      survivesProbe = probes;
      return { channel: child, handshake };
    } catch (error) {
      survivesProbe = true;
      if (!child.peer.isClosed) throw error;
      // Some legacy servers exit on any first message but `initialize`.
      if (!probes || !child.started || attempt.cancellation.cancelled) throw new Error(await child.ended);
      log.takeLastLines();
      return dial(attempt, false);
    }
  }

  function explain(cause: string): string {
    const lastLines = log.takeLastLines();
    const advice = (confinement && MAY_BE_SANDBOX.test(lastLines) && SANDBOX_ADVICE[confinement.level]) || '';
    return log.mask(`${cause}.${advice}${lastLines && ` Its last lines on stderr: ${lastLines}`}`);
  }

  const upstream = new MCPUpstream(config, context, { isChild: true, dial, explain, log });
  return Object.assign(upstream, { confinement: () => confinement });
}
