import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { decideHeldCall } from '../../src/gateway/approvals/decisions.js';
import { systemClock } from '../../src/platform/clock.js';
import { openStore } from '../../src/store/open-store.js';
import { OWNER_ID } from '../../src/store/tables.js';
import { send } from '../harness/http.js';
import { createClient } from '../harness/mcp.js';
import { refresh, signIn } from '../harness/oauth.js';
import { POSTGRES_URL } from '../harness/postgres.js';
import { setupBalancedReplicas } from './balanced-replicas.js';
import { isFull, sized } from './size.js';

/** How often each kind of work succeeds before each fault, and after the last. */
const ROUNDS = sized(5, 200);
const CALLERS = sized(4, 16);
const KINDS = ['call', 'tunnel', 'refresh', 'approved', 'webhook'];

// It starts servers of its own, which are installed wherever that variable is set.
test.skipIf(!POSTGRES_URL && !isFull)(
  'three replicas behind nginx lose nothing when one is killed and PostgreSQL restarts',
  { timeout: sized(120_000, 1_200_000) },
  async () => {
    const { front, replicas, database, findTunnelHolder, awaitReady } = await setupBalancedReplicas();
    let tokens = await signIn(front);
    const client = () => createClient(front, tokens.access_token, { era: 'modern' });
    await expect.poll(() => client().callText('far_echo', { text: 'up' })).toBe('up');
    const created = await client().call('create_webhook_url', { port: 3000 });
    const hook = created.result.structuredContent.webhook_url;
    const store = await openStore(front.dataDir, systemClock, database.url);
    onTestFinished(store.close);

    const done = Object.fromEntries(KINDS.map((kind) => [kind, []]));
    const failures = [];
    let serial = 0;
    let isOver = false;
    onTestFinished(() => {
      isOver = true;
    });

    async function attempt(kind, mark, request, isGood) {
      const from = performance.now();
      const reply = await request().catch((error) => ({ headers: {}, text: String(error) }));
      if (isGood(reply)) done[kind]?.push(mark);
      else {
        const { status, text, headers } = reply;
        failures.push({ kind, from, to: performance.now(), status, text, via: headers['x-replica'] ?? '' });
        await sleep(20);
      }
      return reply;
    }
    const textOf = (reply) => reply.result?.content[0].text ?? '';
    const isHeld = (reply) => /\/asks\/\w+/.test(textOf(reply));
    const hasRun = (reply) => textOf(reply) === 'written';
    const echo = (kind, tool) => (text) =>
      attempt(
        kind,
        text,
        () => client().call(tool, { text }),
        (reply) => textOf(reply) === text,
      );

    async function rotate(mark) {
      const reply = await attempt(
        'refresh',
        mark,
        () => refresh(front, tokens),
        ({ status }) => status === 200,
      );
      if (reply.status === 200) tokens = { ...tokens, ...reply.json };
    }

    async function approveAndRace(text) {
      const write = () => client().call('fx_write', { text });
      const decide = (reply, verdict) => {
        const id = /\/asks\/(\w+)/.exec(textOf(reply))[1];
        return decideHeldCall(store, { id, userID: OWNER_ID, verdict, via: 'a test' }, Date.now()).catch(
          () => false,
        );
      };
      const held = await attempt('hold', text, write, isHeld);
      if (!isHeld(held) || !(await decide(held, 'approve'))) return;
      const replies = await Promise.all(
        replicas.map(() => attempt('retry', text, write, (reply) => hasRun(reply) || isHeld(reply))),
      );
      if (replies.some(hasRun)) done.approved.push(text);
      // The losers are held anew, and would use up the grant's room for asks.
      for (const reply of replies.filter(isHeld)) await decide(reply, 'deny');
    }

    const accepted: string[] = [];
    async function post(body) {
      const reply = await attempt(
        'webhook',
        body,
        () => send(front, hook, { method: 'POST', body }),
        ({ status }) => status === 200,
      );
      if (reply.status === 200) accepted.push(JSON.parse(reply.text).eventId);
    }

    const works = [
      ...Array(CALLERS).fill(echo('call', 'fx_echo')),
      echo('tunnel', 'far_echo'),
      rotate,
      approveAndRace,
      post,
    ];
    const load = works.map(async (work) => {
      while (!isOver) await work(`mark-${++serial}-`);
    });
    async function awaitProgress(rounds = ROUNDS, kinds = KINDS) {
      const goals = kinds.map((kind) => [kind, done[kind].length + rounds]);
      const behind = () => goals.filter(([kind, goal]) => done[kind].length < goal).map(([kind]) => kind);
      await expect.poll(behind, { timeout: sized(30_000, 300_000) }).toStrictEqual([]);
    }
    /** From the fault until the tunnel answers again. `to` is when the fault itself ended. */
    async function during(fault) {
      await awaitProgress();
      const from = performance.now();
      await fault();
      const to = performance.now();
      await awaitProgress(2 * replicas.length, ['tunnel']);
      return { from, to, tunnelBack: performance.now() };
    }

    const victim = findTunnelHolder();
    const living = replicas.filter((replica) => replica !== victim);
    const kill = await during(() => victim.stop('SIGKILL'));
    const restart = await during(async () => {
      await database.stop();
      for (const replica of living)
        await expect.poll(async () => (await send(replica, '/readyz')).status).toBe(503);
      await database.start();
      await awaitReady(living);
    });
    await victim.start();
    await awaitProgress();
    isOver = true;
    await Promise.all(load);

    const overlaps = ({ from, to }, start, end) => from <= end && to >= start;
    const isExcused = (failure) =>
      overlaps(failure, restart.from, restart.to) ||
      (overlaps(failure, kill.from, kill.to) && (!failure.via || failure.via.includes(`:${victim.port}`))) ||
      (failure.kind === 'tunnel' &&
        [kill, restart].some(({ from, tunnelBack }) => overlaps(failure, from, tunnelBack)));
    expect(failures.filter((failure) => !isExcused(failure))).toStrictEqual([]);
    expect(failures.filter(({ status }) => status === 400 || status === 401)).toStrictEqual([]);
    expect(failures.some(({ status }) => status === 503)).toBe(true);

    const marksIn = async (query) =>
      new Set((await database.query(query)).map(({ text }) => /mark-\d+-/.exec(text)?.[0]));
    const audited = await marksIn(`select "arguments" as text from "auditEntries" where "outcome" = 'ok'`);
    expect(
      [...done.call, ...done.tunnel, ...done.approved].filter((mark) => !audited.has(mark)),
    ).toStrictEqual([]);
    const stored = await database.query(
      'select "id" from "webhookEvents" join "webhookRequests" using ("seq")',
    );
    expect(stored.map(({ id }) => id)).toEqual(expect.arrayContaining(accepted));
    const ran = front.received('tools/call').map(({ params }) => params.arguments.text);
    expect(ran.length - new Set(ran).size).toBe(0);
    expect(ran).toEqual(expect.arrayContaining(done.approved));

    if (!isFull) return;
    const counts = KINDS.map((kind) => `${done[kind].length} ${kind}`).join(', ');
    const seconds = (from, to) => `${((to - from) / 1000).toFixed(1)} s`;
    console.log(
      `${counts}; ${failures.length} failed; the tunnel was back ${seconds(kill.from, kill.tunnelBack)} after the kill; ` +
        `the restart took ${seconds(restart.from, restart.to)}, and the tunnel ${seconds(restart.to, restart.tunnelBack)} more`,
    );
  },
);
