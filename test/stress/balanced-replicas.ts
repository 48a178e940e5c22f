import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { createScope } from '../../bench/scope.js';
import { runNginx } from '../../bench/targets/nginx.js';
import { startPostgres } from '../../bench/targets/postgres.js';
import { findFreePort } from '../../bench/targets/start-process.js';
import { FIXTURE, fixture, MAIN, setupFolder, setupGateway } from '../harness/gateway.js';
import { send } from '../harness/http.js';
import { startProcess } from '../webhooks/start-process.js';

/** Three processes on a PostgreSQL of their own, behind a round-robin nginx that names who answered in `x-replica`. */
export async function setupBalancedReplicas() {
  const scope = createScope();
  onTestFinished(scope.close);
  const database = await startPostgres(scope);
  const port = await findFreePort();
  const origin = `http://localhost:${port}`;
  const env = {
    GATEHOUSE_DATABASE_URL: database.url,
    GATEHOUSE_SECRET: 's'.repeat(32),
    GATEHOUSE_PUBLIC_URL: origin,
  };
  const folder = setupFolder({ env });
  const config = {
    // Every replica's child records in the one file.
    mcpServers: { fx: fixture({ record: join(folder.dir, 'fixture') }, { ask: ['write'] }) },
    audit: { bodies: true },
    webhooks: {},
  };
  folder.writeConfig(config);
  // All at once, so that they race for the migrations.
  const replicas = await Promise.all([1, 2, 3].map(() => setupGateway({ config, env })));
  await runNginx(
    scope,
    port,
    `upstream replicas { ${replicas.map(({ port }) => `server 127.0.0.1:${port} fail_timeout=1s;`).join(' ')} }
    map $http_upgrade $connection_wanted { default upgrade; '' close; }
    server {
      listen 127.0.0.1:${port};
      location / {
        proxy_pass http://replicas;
        proxy_http_version 1.1;
        proxy_set_header Host $http_host;
        proxy_set_header Upgrade $http_upgrade;
        proxy_set_header Connection $connection_wanted;
        proxy_buffering off;
        add_header x-replica $upstream_addr always;
      }
    }`,
  );

  const front = {
    ...folder,
    port,
    origin,
    /** In the order in which `printedCodes` needs them, as long as there is one sign-in. */
    get stdout() {
      return replicas.map(({ stdout }) => stdout).join('');
    },
  };
  const token = (await folder.run('tunnels', 'create', 'far')).stdout.trim();
  const url = `http://127.0.0.1:${port}`;
  startProcess(folder, [MAIN, 'connect', '--url', url, '--', process.execPath, FIXTURE, '{}'], {
    GATEHOUSE_TOKEN: token,
  });
  return {
    front,
    replicas,
    database,
    findTunnelHolder: () => replicas.find(({ stderr }) => stderr.includes('GET /connect 101')),
    async awaitReady(living) {
      for (const replica of living)
        await expect.poll(async () => (await send(replica, '/readyz')).status).toBe(200);
    },
  };
}
