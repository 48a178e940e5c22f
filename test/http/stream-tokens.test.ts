import { expect, test } from 'vitest';
import { connect, textOf } from '../harness/full.js';
import { fixture, setupClockedGateway } from '../harness/gateway.js';
import { createClient, ERAS } from '../harness/mcp.js';
import { refresh, revoke, signIn } from '../harness/oauth.js';

const CHANGED = 'notifications/tools/list_changed';

const ENDINGS = {
  expires: (gateway) => gateway.clock.advance(61_000),
  async 'is revoked'(gateway, { client, access_token }) {
    await revoke(gateway, client, access_token);
    gateway.clock.advance(1000);
  },
};

test.for(ERAS.flatMap((era) => Object.keys(ENDINGS).map((ending) => [era, ending])))(
  'a %s client loses only its stream when its access token %s',
  async ([era, ending]) => {
    const gateway = await setupClockedGateway({
      config: { mcpServers: { fx: fixture() }, limits: { accessTokenSeconds: 60 } },
    });
    const tokens = await signIn(gateway);
    const old = createClient(gateway, tokens.access_token, { era });
    if (era === 'legacy') await old.initialize();
    const stream = await old.listen();
    const bystander = await (await connect(gateway, await gateway.createToken(), era)).listen();
    const call = await old.start('tools/call', {
      name: 'fx_hold',
      arguments: { key: 'k' },
      _meta: { progressToken: 1 },
    });
    let ended: Awaited<typeof stream.done> | undefined;
    void stream.done.then((end) => (ended = end));

    await ENDINGS[ending](gateway, tokens);

    await expect.poll(() => ended, { timeout: 3000 }).toBeDefined();
    // A result would tell a modern client not to listen again.
    expect([ended.aborted, ended.result]).toStrictEqual([undefined, undefined]);
    expect((await old.listen()).status).toBe(401);

    const fresh = createClient(gateway, (await refresh(gateway, tokens)).json.access_token, { era });
    fresh.session = old.session;
    const next = await fresh.listen();
    // A legacy client is told to read again what may have changed in between.
    await expect
      .poll(next.methods)
      .toContain(era === 'legacy' ? CHANGED : 'notifications/subscriptions/acknowledged');
    await fresh.call('fx_release', { key: 'k' });
    expect(textOf(await call.done)).toBe('k');
    next.messages.length = 0;
    await fresh.call('fx_setTools', { tools: ['echo'] });
    for (const { methods } of [next, bystander]) await expect.poll(methods).toContain(CHANGED);
  },
);
