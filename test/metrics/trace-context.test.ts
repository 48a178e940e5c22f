import { expect, test } from 'vitest';
import { connect, fullFixture } from '../harness/full.js';
import { setupClockedGateway } from '../harness/gateway.js';
import { ERAS } from '../harness/mcp.js';
import { startRemoteServer } from '../harness/remote-server.js';

test('trace context in _meta reaches the server in every era and transport', async () => {
  const mcpServers = {};
  const received = {};
  for (const era of ERAS) {
    const remote = await startRemoteServer({ era, label: `http-${era}` });
    mcpServers[`http-${era}`] = { url: remote.url };
    received[`http-${era}`] = remote.received;
    mcpServers[`stdio-${era}`] = fullFixture({ era, label: `stdio-${era}` });
    received[`stdio-${era}`] = (method) => gateway.received(method, `stdio-${era}`);
  }
  const gateway = await setupClockedGateway({ config: { mcpServers } });
  const token = await gateway.createToken();

  for (const era of ERAS) {
    const client = await connect(gateway, token, era);
    for (const server of Object.keys(mcpServers)) {
      const _meta = {
        traceparent: '00-5f1c0a7e93b24d68a1c3e5079b2d4f61-7a3c9e1b5d2f4086-01',
        tracestate: `client=${era},server=${server}`,
        baggage: 'team=a%20b;kept,run=7',
      };
      for (const [method, params] of [
        ['tools/call', { name: `${server}_echo` }],
        ['prompts/get', { name: `${server}_greet` }],
        ['resources/read', { uri: `note://${server}` }],
      ]) {
        const { result, text } = await client.request(method, { ...params, _meta });
        expect(result, text).toBeDefined();
        expect(received[server](method).at(-1).params._meta).toMatchObject(_meta);
      }
    }
  }
});
