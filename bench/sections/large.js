// One large result at a time from a stdio server: against the peers, and as it grows.
import { connectClient, ERAS } from '../load/client.js';
import { withConnection } from '../load/connection.js';
import { findBest, interleave, medianOf } from '../load/rounds.js';
import { makeLargeText } from '../programs/answer-message.js';
import { atMost, compareRow, formatFigure, ratioRow } from '../rows.js';
import { installGatehouse } from '../targets/gatehouse.js';
import { PEER_VERSIONS, startPeer } from '../targets/peers.js';
import { signIn } from '../targets/sign-in.js';

const SIZES = [1, 10, 50];
const WARM_UP_CALLS = 3;
/** Linear growth gives 1, and quadratic growth 5.5. */
const LINEAR = atMost(1.5);

export async function measureLarge(bench) {
  const { scope, options, pace } = bench;
  const texts = new Map(SIZES.map((size) => [size, makeLargeText(size * 1e6)]));
  async function fetchLarge({ target, client, size }) {
    const { ms } = await withConnection(target, (via) => client.fetchLarge(via, size * 1e6, texts.get(size)));
    return { ms };
  }
  async function time(cases) {
    await interleave(cases, WARM_UP_CALLS, fetchLarge);
    return interleave(cases, pace.repeats, fetchLarge);
  }

  const installation = await installGatehouse(bench, 'large');
  const gateway = await installation.start();
  const token = await signIn(gateway, 'echo');
  const cases = [];
  for (const era of ERAS)
    cases.push({ era, target: gateway, client: await connectClient(gateway, { era, token }), size: 10 });
  for (const name of options.peers ? Object.keys(PEER_VERSIONS) : []) {
    const target = await startPeer(scope, name);
    cases.push({ label: name, target, client: await connectClient(target), size: 10 });
  }
  const timed = await time(cases);
  const bySize = await time(SIZES.map((size) => ({ ...cases[0], size })));
  await gateway.stop();

  // A new process for each, since one that has carried a large result keeps the memory for the next.
  const peaks = await interleave(
    SIZES.map((size) => ({ size })),
    pace.rounds,
    async ({ size }) => {
      const target = await installation.start({ isProfiled: false });
      const client = await connectClient(target, { token });
      await withConnection(target, client.echo);
      target.resetPeak();
      const before = target.readResidentMegabytes();
      await fetchLarge({ target, client, size });
      const megabytes = target.readPeakMegabytes() - before;
      await target.stop();
      return { megabytes };
    },
  );

  const peer = findBest(timed.slice(ERAS.length), 'ms');
  return [
    ...timed
      .slice(0, ERAS.length)
      .map((ours) => compareRow(`A 10 MB result, ${ours.era} client`, 'ms', ours, peer, atMost(0.5))),
    growthRow('Time for 1, 10 and 50 MB', bySize, 'ms'),
    growthRow('Peak memory added by 1, 10 and 50 MB', peaks, 'megabytes'),
  ];
}

/** The ratio is what a further megabyte costs from 10 to 50, over what it costs from 1 to 10. */
function growthRow(measure, results, key) {
  const [small, middle, large] = results;
  const slope = (from, to) => (medianOf(to, key) - medianOf(from, key)) / (to.size - from.size);
  const figures = results.map((result) => formatFigure(result, key)).join(', ');
  if (slope(small, middle) <= 0) return { measure, figures: `${figures}; too noisy`, target: LINEAR.text };
  return ratioRow(
    `${measure} (ratio of slopes)`,
    figures,
    slope(middle, large) / slope(small, middle),
    LINEAR,
  );
}
