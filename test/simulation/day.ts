import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../lib/base/time.ts';
import { Dice } from '../chaos/dice.ts';
import { PagerDutyStandIn } from '../lab/pagerduty.ts';
import { checkBreaker, checkFindings, checkOutages, checkPages, checkShares, timeOfDay, type Burst } from './checks.ts';
import { Clock } from './clock.ts';
import { Cluster } from './cluster.ts';
import { Stack } from './stack.ts';
import { setUp, startBackgroundChurn, stories, type Stage } from './stories.ts';

const MIDNIGHT = Date.parse('2026-03-02T00:00:00Z');
const BURSTS = 3;
/** Around a burst. Short spells are kept as sums, so a report can place them only between two sweeps. */
const MARGIN_MS = 10 * MINUTE_MS;

function* forwarderOutage({ dice }: Stage, stack: Stack) {
  yield dice.below(20 * MINUTE_MS);
  stack.stopForwarder();
  yield 2 * MINUTE_MS + dice.below(8 * MINUTE_MS);
  stack.startForwarder();
}

function* play(stage: Stage, stack: Stack, bursts: Burst[], among: string[]) {
  const { clock, cluster, dice } = stage;
  const story = dice.oneOf(among);
  const messages = dice.oneOf(['prompt', 'prompt', 'prompt', 'unreliable', 'unreliable', 'interrupted']);
  const from = clock.now - MARGIN_MS;
  stack.areMessagesUnreliable = messages === 'unreliable';
  if (messages === 'interrupted') clock.start(forwarderOutage(stage, stack));
  const hasChurn = dice.chance(0.3);
  const churnEndsAt = hasChurn ? startBackgroundChurn(stage) : 0;

  const fault = yield* stories[story](stage);
  yield churnEndsAt - clock.now;
  cluster.behaviours.length = 0;
  yield MARGIN_MS;
  stack.areMessagesUnreliable = false;
  bursts.push({ story, hasChurn, messages, fault, from, to: clock.now });
}

/** A day depends only on its seed, and on the stories that it draws from. */
export async function playDay(seed: number, print?: (line: string) => void, among = Object.keys(stories)) {
  const clock = new Clock(MIDNIGHT - 10 * DAY_MS);
  // The stack throws its own dice, so that a change to the product leaves the cluster's day as it was.
  const dice = new Dice('cluster', seed);
  const cluster = new Cluster(clock, dice);
  const stage = { clock, cluster, dice };
  setUp(stage);
  await clock.runUntil(MIDNIGHT - MARGIN_MS);

  const pagerDuty = await PagerDutyStandIn.start(() => clock.now);
  const trace = print && ((message, fields) => print(`${timeOfDay(clock.now)} ${message} ${JSON.stringify(fields)}`));
  const stack = new Stack({
    clock,
    dice: new Dice('stack', seed),
    heartbeatDice: new Dice('heartbeats', seed),
    api: cluster.api,
    pagerDuty,
    trace,
  });
  const bursts: Burst[] = [];
  try {
    stack.start();
    for (let index = 0; index < BURSTS; index++) {
      const startsInMs = (index * DAY_MS) / BURSTS + HOUR_MS + dice.below(3 * HOUR_MS);
      clock.after(startsInMs, () => clock.start(play(stage, stack, bursts, among)));
    }
    await clock.runUntil(MIDNIGHT + DAY_MS + MARGIN_MS);
  } finally {
    await pagerDuty.close();
  }
  if (bursts.length < BURSTS) throw new Error(`a story of the seed ${seed} never ended`);

  const day = { from: MIDNIGHT, to: MIDNIGHT + DAY_MS };
  const shares = await checkShares([day, ...bursts], cluster.truth, stack);
  const failures = [
    ...stack.errors.slice(0, 1).map(({ at, message }) => `error at ${timeOfDay(at)}: ${message}`),
    ...checkPages(bursts, stack.alerts),
    ...checkFindings(bursts, stack.findingsOpenedAt),
    ...checkBreaker(bursts, stack.breakerOpenAt),
    ...checkOutages(bursts, stack.outages, await stack.report(day)),
    ...shares.flatMap(({ failure }) => failure ?? []),
  ];
  return { bursts, shares, alerts: stack.alerts, failures };
}
