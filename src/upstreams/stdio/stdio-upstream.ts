// The upstream for an MCP server that runs as a child process.
import type { StdioServerConfig } from '../../config/config.js';
import type { Attempt, Dialer } from '../mcp/dialer.js';
import { negotiate } from '../mcp/handshake.js';
import { MCPUpstream } from '../mcp/mcp-upstream.js';
import { ServerLog } from '../mcp/server-log.js';
import type { Upstream } from '../upstream.js';
import { type Child, explainSpawnFault, type StdioContext, spawnChild } from './child-process.js';

const PROBE_MS = 3000;

export function startStdioUpstream(config: StdioServerConfig, context: StdioContext): Upstream {
  const { clock, output } = context;
  const log = new ServerLog(config.name, config.secrets, clock, output);
  let survivesProbe = true;

  function spawn(attempt: Attempt): Child {
    try {
      const child = spawnChild(config, context, log);
      attempt.track(child);
      return child;
    } catch (error) {
      throw new Error(explainSpawnFault(error, config));
    }
  }

  async function dial(attempt: Attempt, probes = survivesProbe): ReturnType<Dialer['dial']> {
    const child = spawn(attempt);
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
    return log.mask(`${cause}.${lastLines && ` Its last lines on stderr: ${lastLines}`}`);
  }

  return new MCPUpstream(config, context, { isChild: true, dial, explain, log });
}
