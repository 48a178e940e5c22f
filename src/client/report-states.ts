import type { TunnelState } from './options.js';

/** Puts changes of state into words. A cause that repeats is said once, and a fatal one is left to whoever catches it. */
export function reportStates(url: string, say: (line: string) => void): (state: TunnelState) => void {
  let last: string | undefined;
  return (change) => {
    if (change.state === 'connecting' && last !== undefined) return;
    const line = describe(change, url);
    if (line === undefined || line === last) return;
    last = line;
    say(line);
  };
}

function describe(change: TunnelState, url: string): string | undefined {
  switch (change.state) {
    case 'connecting':
      return `connecting to ${url}`;
    case 'online':
      return `online at ${url}`;
    case 'waiting':
      return `offline: ${change.error.message}. Trying again until it works.`;
    case 'replaced':
      return 'replaced: another copy of this service has connected, so this one stops';
    case 'stopped':
      return 'stopped';
    case 'failed':
      return undefined;
  }
}
