import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { DEFAULT_WEBHOOK_LIMITS } from '../../src/config/schema/webhooks.js';
import { openInbox } from '../../src/features/webhooks/inbox/open-inbox.js';
import { systemClock } from '../../src/platform/clock.js';
import { openKeyring } from '../../src/store/keyring.js';
import { openStore } from '../../src/store/open-store.js';
import { OWNER_ID } from '../../src/store/tables.js';
import { setupInProcessGateway } from '../harness/gateway.js';

/** An inbox on a data folder, as another process would have it. Its news takes up to 200 ms to reach a gateway. */
export async function openInboxAt(
  { dataDir, origin = 'http://localhost:1' },
  { settings = {}, clock = systemClock } = {},
) {
  const store = await openStore(dataDir, clock);
  const keyring = await openKeyring({ db: store.db, dataDir, secret: undefined });
  const config = { ...DEFAULT_WEBHOOK_LIMITS, forwardPorts: [], allowedPaths: [], ...settings };
  const inbox = openInbox({ store, keyring, clock, origin, config: () => config, profiles: () => new Map() });
  onTestFinished(async () => {
    await inbox.close();
    await store.close();
  });

  /** Records a handler's answer as a forwarder would. Status 0 is a delivery that was given up. */
  function answer(event, { status = 200, headers = [], body = '' as string | Buffer, error = null } = {}) {
    return store.transact(async ({ db, publish }) => {
      await db
        .updateTable('webhookEvents')
        .set({ state: status ? 'answered' : 'failed', responseStatus: status, error })
        .where('seq', '=', event.seq)
        .execute();
      await inbox.saveAnswer(db, event, status ? { headers, body: Buffer.from(body) } : null);
      const { userID, channelID, id: eventID } = event;
      await publish('webhook-settled', JSON.stringify({ userID, channelID, eventID }));
    });
  }

  const list = async (filter = {}) => (await inbox.listEvents(OWNER_ID, filter, { limit: 1000 })).events;
  return { store, inbox, config, answer, list };
}

/** A gateway with webhooks on, one URL, and a view of its inbox. */
export async function setupWebhooks({
  webhooks = {},
  url: changes = {},
  start = setupInProcessGateway as (setup) => Promise<object>,
} = {}) {
  const gateway = (await start({ config: { webhooks } })) as Awaited<
    ReturnType<typeof setupInProcessGateway>
  >;
  const view = await openInboxAt(gateway);
  const { url } = await view.inbox.createURL(OWNER_ID, 3000, changes);
  const hookPath = new URL(url.url).pathname;
  return {
    gateway,
    ...view,
    url,
    hookPath,
    post: (rest = '', options?) => sendRaw(gateway, hookPath + rest, options),
  };
}

/** Sends the target as it is written, where `URL` would tidy it. `headers` is a list of pairs. */
export function sendRaw(
  { port },
  path,
  { method = 'POST', headers = [], body = undefined, host = `localhost:${port}` } = {},
) {
  return new Promise<{ status: number; headers: object; body: Buffer; json: Record<string, string> }>(
    (resolve, reject) => {
      const framing = headers.some(([name]) => /^(content-length|transfer-encoding)$/i.test(name));
      const all = [
        ['Host', host],
        ['Connection', 'keep-alive'],
        ...headers,
        ...(framing ? [] : [['Content-Length', String(Buffer.byteLength(body ?? ''))]]),
      ];
      request(
        { host: '127.0.0.1', port, path, method, headers: all.flat(), agent: false },
        async (response) => {
          const bytes = await buffer(response);
          const isJSON = response.headers['content-type'] === 'application/json' && bytes.length > 0;
          resolve({
            status: response.statusCode,
            headers: response.headers,
            body: bytes,
            json: isJSON ? JSON.parse(String(bytes)) : undefined,
          });
        },
      )
        .on('error', reject)
        .end(body);
    },
  );
}
