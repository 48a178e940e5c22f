import { describe, expect, test } from 'vitest';
import { send } from '../harness/http.js';
import { createClient, statusOf } from '../harness/mcp.js';
import {
  buildAuthorization,
  obtainCode,
  outcomeOf,
  postToken,
  refresh,
  register,
  revoke,
  signIn,
} from '../harness/oauth.js';
import { POSTGRES_URL, psql } from '../harness/postgres.js';
import { setupCluster } from './setup-cluster.js';

const statusesOf = (replicas, token) => Promise.all(replicas.map((replica) => statusOf(replica, token)));

describe.skipIf(!POSTGRES_URL)('across replicas', () => {
  test('replicas act as one from a sign-in to its revocation', async () => {
    const { replicas, balancer } = await setupCluster({ mcpServers: {} });
    const first = await signIn(balancer);
    for (const replica of replicas)
      await expect.poll(() => replica.stderr).toMatch(/^(GET|POST) \/(oauth2|login|consent)/m);

    const racers = await Promise.all([...replicas, ...replicas].map((replica) => refresh(replica, first)));
    expect(racers.map(outcomeOf)).toStrictEqual(Array(6).fill('200'));
    expect(new Set(racers.map(({ json }) => json.refresh_token)).size).toBe(1);
    const { access_token, refresh_token } = racers[0].json;
    expect(await statusesOf(replicas, access_token)).toStrictEqual([200, 200, 200]);

    const streams = await Promise.all([
      createClient(replicas[0], access_token, { era: 'modern' }).listen(),
      createClient(replicas[1], access_token).listen(),
    ]);
    expect(streams.map(({ status }) => status)).toStrictEqual([200, 200]);
    await revoke(replicas[2], first.client, refresh_token);
    await Promise.all(streams.map(({ done }) => done));
    expect(await statusesOf(replicas, access_token)).toStrictEqual([401, 401, 401]);
  });

  test('an answer that may not have left is given again only once its replica has gone', async () => {
    const { env, replicas } = await setupCluster({ mcpServers: {} }, { size: 2 });
    const [a, b] = replicas;
    // The record of an unsent answer stays, as it does when the process dies before sending.
    psql(env.GATEHOUSE_DATABASE_URL, 'create rule staged as on delete to "unsentAnswers" do instead nothing');
    const client = await register(a);
    const [stolen, unheard] = [await obtainCode(a, client), await obtainCode(a, client)];
    await postToken(a, client, stolen);
    const { access_token } = (await postToken(a, client, unheard)).json;

    expect(outcomeOf(await postToken(b, client, stolen))).toBe('400 invalid_grant');
    await a.stop();
    expect((await postToken(b, client, unheard)).json).toMatchObject({ access_token });
  });

  test('a refresh that was committed as the database went may be repeated', async () => {
    const { env, replicas } = await setupCluster({ mcpServers: {}, refreshReuseSeconds: 0 }, { size: 2 });
    const [a, b] = replicas;
    const first = await signIn(a);
    a.wire.cutAfter(/insert into "unsentAnswers"/, /commit/i);
    expect((await refresh(a, first)).status).toBe(503);
    a.wire.mend();
    const disowned = `select count(*) from "unsentAnswers" where "runId" = ''`;
    await expect.poll(() => psql(env.GATEHOUSE_DATABASE_URL, disowned), { interval: 200 }).toBe('1');

    const { json } = await refresh(b, first);
    expect(await statusOf(b, json.access_token)).toBe(200);
  });

  test("an address's sign-in codes are counted by all together", async () => {
    const { replicas } = await setupCluster({ mcpServers: {}, limits: { signInsPerMinute: 2 } }, { size: 2 });
    const [a, b] = replicas;
    const client = await register(a);
    const begin = async (replica) => (await send(replica, buildAuthorization(client).url)).status;
    expect([await begin(a), await begin(a)]).toStrictEqual([302, 302]);
    await new Promise((resolve) => setTimeout(resolve, 1000));
    expect(await begin(b)).toBe(429);
  });

  test('a replica is out of service for just as long as it lacks the database', async () => {
    const { replicas, createToken } = await setupCluster({ mcpServers: {} }, { size: 2 });
    const [a, b] = replicas;
    const token = await createToken();
    const probe = async (replica, path = '/readyz') =>
      (await send(replica, path, { headers: { host: '10.0.0.7' } })).status;
    const stream = await createClient(b, token).listen();
    expect([stream.status, await probe(b)]).toStrictEqual([200, 200]);

    b.wire.cut();
    await stream.done;
    expect([await probe(a), await probe(b), await probe(b, '/healthz')]).toStrictEqual([200, 503, 200]);
    expect(await statusesOf(replicas, token)).toStrictEqual([200, 503]);
    expect((await send(b, '/mcp')).status).toBe(503);
    b.wire.mend();
    await expect.poll(() => probe(b)).toBe(200);
    expect(await statusOf(b, token)).toBe(200);
  });
});
