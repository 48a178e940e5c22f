// These components say what a server runs or calls, what it can do, what asks first and how it is confined.
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { ServerSummary } from '../../gateway/catalog/server-catalog.js';
import { describeAsks, describeConfinement, describeOffer } from '../access-summary.js';
import { describeTarget } from '../server-target.js';
import { useLevel } from './current-user.js';

export function ServerTarget({
  server,
  isAdmin,
}: {
  server: ServerSummary;
  isAdmin: boolean;
}): JSX.Element | null {
  const target = server.config && describeTarget(server.config, isAdmin);
  if (!target) return null;
  return (
    <p class="muted target">
      {server.config?.kind === 'stdio' ? 'Runs' : 'Connects to'} <bdi>{target}</bdi>
    </p>
  );
}

export function ServerFacts({ server }: { server: ServerSummary }): JSX.Element | null {
  const isAdmin = useLevel() === 'admin';
  if (!server.config) return null;
  const asks = describeAsks([server]) || (server.tools.length > 0 && 'None asks first.');
  const isUnknown = server.state !== 'ready' && server.tools.length + server.items.length === 0;
  return (
    <>
      <ServerTarget server={server} isAdmin={isAdmin} />
      <p class="abilities">
        Has {isUnknown ? 'listed no tools yet' : describeOffer(server)}. {asks} {describeConfinement(server)}
      </p>
    </>
  );
}
