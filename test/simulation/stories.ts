// What can happen in a burst. A story returns the lasting fault that it was, if any, and leaves the cluster healthy.

import { MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { EVERY_TAINT } from '../builders/parts.ts';
import type { Dice } from '../chaos/dice.ts';
import type { Clock } from './clock.ts';
import type { Cluster } from './cluster.ts';
import { crashes, failsToPull, startsIn, unreadyUntil } from './containers.ts';
import { POOL } from './objects.ts';

export interface Stage {
  clock: Clock;
  cluster: Cluster;
  dice: Dice;
}

export interface LastingFault {
  what: string;
  daemonSet: string;
  from: number;
  /** Its alert must stay open until then. */
  to: number;
  pagedWithinMs: number;
  /** What lost messages can add to that, where it is not a matter of sweeps. */
  delayByLossMs?: number;
  /** Until its first finding opens, which is when Slack hears. */
  foundWithinMs?: number;
}

type Story = (stage: Stage) => Generator<number, LastingFault | void>;

const [SENSOR, SHIPPER, CACHE] = ['security/sensor', 'logging/shipper', 'storage/cache'];

export const DAEMONSETS = {
  [SENSOR]: { priorityClassName: 'system-node-critical', volumes: [{ name: 'proc', hostPath: { path: '/proc' } }] },
  [SHIPPER]: { tolerations: EVERY_TAINT },
  [CACHE]: { nodeSelector: { [POOL]: 'db' } },
};

const seconds = ({ dice }: Stage, least, most) => Math.round((least + dice.below(most - least)) * SECOND_MS);
const minutes = (stage: Stage, least, most) => seconds(stage, least * 60, most * 60);
const inSeconds = (ms) => `${Math.round(ms / SECOND_MS)} s`;
const anAgent = ({ dice }: Stage) => dice.oneOf([SENSOR, SHIPPER]);
const lastingNodes = ({ cluster }: Stage) => [...cluster.nodes].filter(({ pool }) => pool === 'general');

function* join(stage: Stage, pool: string, fields = {}) {
  const node = stage.cluster.addNode(pool, fields);
  yield seconds(stage, 10, 30);
  stage.cluster.setReady(node, 'True');
  yield seconds(stage, 1, 10);
  stage.cluster.startWorkload(node);
  return node;
}

/** As Karpenter does it. The daemons run to the end. */
function* leave(stage: Stage, node) {
  stage.cluster.changeNode(node, { leavingSince: stage.clock.now });
  stage.cluster.stopWorkloads(node);
  yield seconds(stage, 6, 20);
  stage.cluster.deleteNode(node);
}

function* live(stage: Stage, pool: string, lifeMs: number, fields = {}) {
  const leavesAt = stage.clock.now + lifeMs - 13 * SECOND_MS;
  const node = yield* join(stage, pool, fields);
  yield leavesAt - stage.clock.now;
  yield* leave(stage, node);
}

/** It joins with a startup taint that everynode does not know, and may be taken back before that is removed. */
function* liveAfterBootstrap(stage: Stage, lifeMs: number) {
  const { clock, cluster, dice } = stage;
  const leavesAt = clock.now + lifeMs;
  const node = cluster.addNode('batch', { isBootstrapping: true });
  yield seconds(stage, 10, 30);
  cluster.setReady(node, 'True');
  yield seconds(stage, 5, 50);
  if (dice.chance(0.7)) {
    cluster.changeNode(node, { isBootstrapping: false });
    yield seconds(stage, 1, 10);
    cluster.startWorkload(node);
    yield leavesAt - clock.now;
  }
  yield* leave(stage, node);
}

/** Ends when the last node has joined. */
function* churn(stage: Stage, pool: string, { forMs, everyMs, lifeMs, ...fields }) {
  for (const end = stage.clock.now + forMs; stage.clock.now < end; yield everyMs * (0.8 + stage.dice.below(0.4))) {
    stage.clock.start(live(stage, pool, lifeMs, fields));
  }
}

function* blip(stage: Stage, node) {
  stage.cluster.setReady(node, stage.dice.oneOf(['False', 'Unknown']));
  yield seconds(stage, 10, 60);
  stage.cluster.setReady(node, 'True');
}

/** Within the grace period even on a node that is slow to join. Now and then the first pull fails. */
function soundStart(stage: Stage, mostSeconds: number) {
  const start = startsIn(seconds(stage, 5, mostSeconds), stage.dice.below(1));
  return stage.dice.chance(0.05) ? failsToPull((failures) => failures > 0, start) : start;
}

/** Not on the nodes beside a story. Those may live for less than the start takes, and a pool that is never served is a fault. */
const startSlowly = (stage: Stage, mostSeconds: number) =>
  stage.cluster.behaviours.push(({ node }) => node.pool !== 'spare' && soundStart(stage, mostSeconds));

const lastingFailures = (isMended: () => boolean) => ({
  'cannot pull its image': failsToPull(isMended, startsIn(10 * SECOND_MS)),
  'never gets Ready': unreadyUntil(isMended),
});

const startedQuickly = ({ cluster }: Stage, daemonSet: string) =>
  [...cluster.nodes]
    .flatMap((node) => cluster.podOf(daemonSet, node) ?? [])
    .every(({ createdAt, readySince }) => readySince - createdAt < 30 * SECOND_MS);

/** Fewer than three nodes an hour. Only a node that is served can show that the fault is over. */
function* rareTaintedNodes(stage: Stage, lifeMs: number) {
  const [from, everyMs] = [stage.clock.now, minutes(stage, 30, 45)];
  yield* churn(stage, 'payments', { forMs: 4.5 * everyMs, everyMs, lifeMs, dedicated: true });
  const to = stage.clock.now;
  yield* live(stage, 'payments', 4 * MINUTE_MS);
  // The third node opens a finding. If it leaves within `waitFor`, the fourth pages.
  const what = `a taint keeps it off nodes that live ${inSeconds(lifeMs)}, one every ${inSeconds(everyMs)}`;
  // One that lives between two sweeps may go unseen, and only the next node can make up for it.
  const times = { pagedWithinMs: 3.6 * everyMs + 3 * MINUTE_MS, delayByLossMs: 1.2 * everyMs };
  return { what, daemonSet: SENSOR, from, to, ...times };
}

export function setUp(stage: Stage): void {
  const pools = ['db', ...Array.from({ length: 3 + Math.floor(stage.dice.below(3)) }, () => 'general')];
  for (const pool of pools) stage.clock.start(join(stage, pool));
  for (const [id, spec] of Object.entries(DAEMONSETS)) stage.cluster.addDaemonSet(id, spec);
}

/** Starts a few healthy nodes that come and go beside a story, and tells by when the last has gone. */
export function startBackgroundChurn(stage: Stage): number {
  const [forMs, lifeMs] = [minutes(stage, 15, 25), minutes(stage, 3, 9)];
  stage.clock.start(churn(stage, 'spare', { forMs, everyMs: minutes(stage, 4, 7), lifeMs }));
  return stage.clock.now + forMs + lifeMs;
}

export const stories: Record<string, Story> = {
  *'healthy churn'(stage) {
    const slowest = stage.dice.oneOf([30, 120, 240]);
    const lifeMs = seconds(stage, slowest + 120, slowest + 400);
    startSlowly(stage, slowest);
    // Spot capacity can be taken back before its daemons have started.
    stage.clock.after(minutes(stage, 0, 20), () => stage.clock.start(live(stage, 'batch', seconds(stage, 55, 90))));
    yield* churn(stage, 'batch', { forMs: minutes(stage, 20, 35), everyMs: seconds(stage, 80, 180), lifeMs });
    yield lifeMs;
  },

  *'healthy churn of brief nodes'(stage) {
    const { clock } = stage;
    const [lifeMs, everyMs] = [seconds(stage, 150, 240), seconds(stage, 40, 120)];
    for (const end = clock.now + minutes(stage, 25, 40); clock.now < end; yield everyMs) {
      clock.start(liveAfterBootstrap(stage, lifeMs));
    }
    yield lifeMs;
  },

  *'scale-up'(stage) {
    const lifeMs = minutes(stage, 8, 25);
    startSlowly(stage, 240);
    yield* churn(stage, 'batch', { forMs: seconds(stage, 3, 9), everyMs: SECOND_MS, lifeMs });
    yield lifeMs;
  },

  *'brief NotReady'(stage) {
    for (let count = 0; count < 4; count++) {
      yield* blip(stage, stage.dice.oneOf(lastingNodes(stage)));
      yield minutes(stage, 2, 12);
    }
  },

  *'good rollout'(stage) {
    const { cluster, dice } = stage;
    const [id, slowest] = [anAgent(stage), dice.oneOf([30, 120, 240])];
    startSlowly(stage, slowest);
    const version = cluster.rollOut(id);
    const isDone = (pod) => pod?.version === version && pod.isReady;
    while (![...cluster.nodes].every((node) => isDone(cluster.podOf(id, node)))) yield MINUTE_MS;
  },

  *'bad rollout'(stage) {
    const { clock, cluster, dice } = stage;
    const [daemonSet, from] = [anAgent(stage), clock.now];
    const [how, behaviour] = dice.oneOf(
      Object.entries({
        ...lastingFailures(() => false),
        crashes: crashes(seconds(stage, 1, 8), false),
        'crashes after a moment of Ready': crashes(seconds(stage, 1, 4), true),
      }),
    );
    const good = cluster.daemonSets.get(daemonSet).version;
    // Three times the slowest start, and two minutes to tell.
    const foundWithinMs = startedQuickly(stage, daemonSet) ? 3.5 * MINUTE_MS : undefined;
    const bad = cluster.rollOut(daemonSet);
    cluster.behaviours.push(({ version }) => version === bad && behaviour);
    yield minutes(stage, 22, 40);
    cluster.behaviours.push(() => startsIn(seconds(stage, 15, 60)));
    cluster.rollOut(daemonSet, good);
    const to = clock.now;
    yield 5 * MINUTE_MS;
    // Two minutes to tell, two of `waitFor`, and one for the first pod to fail. A pod that only stays unready may be slow.
    const pagedWithinMs = (how === 'never gets Ready' ? 10 : 5) * MINUTE_MS;
    return { what: `its new revision ${how}`, daemonSet, from, to, pagedWithinMs, foundWithinMs };
  },

  *'rollout with a startup probe'(stage) {
    const { clock, cluster, dice } = stage;
    const [daemonSet, from, isBad] = [anAgent(stage), clock.now, dice.chance(0.5)];
    const good = cluster.daemonSets.get(daemonSet).version;
    const wereQuick = startedQuickly(stage, daemonSet);
    const allowedS = isBad ? 30 : 240;
    const next = cluster.rollOut(daemonSet, undefined, { startupProbe: { failureThreshold: allowedS / 10 } });
    const behaviour = isBad ? unreadyUntil(() => false) : startsIn(seconds(stage, 100, allowedS), 0);
    cluster.behaviours.push(({ version, node }) => version === next && (isBad || node.pool !== 'spare') && behaviour);
    yield minutes(stage, 28, 40);
    cluster.behaviours.length = 0;
    cluster.rollOut(daemonSet, good);
    const to = clock.now;
    yield 5 * MINUTE_MS;
    // Less than the grace period and `waitFor`, unless the pods before it were slow too.
    const pagedWithinMs = (wereQuick ? 6 : 10) * MINUTE_MS;
    if (isBad) return { what: 'its new revision outlasts its startup probe', daemonSet, from, to, pagedWithinMs };
  },

  *'failing pool'(stage) {
    const { clock, cluster, dice } = stage;
    const [daemonSet, from, forMs] = [anAgent(stage), clock.now, minutes(stage, 25, 40)];
    const to = from + forMs;
    const lifeMs = dice.oneOf([280 * SECOND_MS, 410 * SECOND_MS, seconds(stage, 180, 600)]);
    const [how, behaviour] = dice.oneOf(Object.entries(lastingFailures(() => clock.now > to)));
    cluster.behaviours.push((pod) => pod.daemonSet.id === daemonSet && pod.node.pool === 'batch' && behaviour);
    const everyMs = seconds(stage, 80, 130);
    yield* churn(stage, 'batch', { forMs: forMs + dice.oneOf([0, 8 * MINUTE_MS]), everyMs, lifeMs });
    yield lifeMs;
    return {
      what: `it ${how} on nodes that live ${inSeconds(lifeMs)}`,
      daemonSet,
      from,
      to,
      pagedWithinMs: 10 * MINUTE_MS,
    };
  },

  *'tainted pool'(stage) {
    const [from, lifeMs] = [stage.clock.now, minutes(stage, 8, 14.5)];
    const pace = { forMs: minutes(stage, 35, 60), everyMs: minutes(stage, 3, 6), lifeMs };
    yield* churn(stage, 'payments', { ...pace, dedicated: true });
    const to = stage.clock.now;
    yield lifeMs;
    // Twenty minutes to the incident, and two of `waitFor`.
    const what = `a taint keeps it off nodes that live ${inSeconds(lifeMs)}`;
    return { what, daemonSet: SENSOR, from, to, pagedWithinMs: 22 * MINUTE_MS };
  },

  *'tainted pool of brief nodes'(stage) {
    const { clock, dice } = stage;
    const [from, lifeMs] = [
      clock.now,
      dice.oneOf([189 * SECOND_MS, seconds(stage, 75, 120), seconds(stage, 120, 300)]),
    ];
    if (dice.chance(0.3)) return yield* rareTaintedNodes(stage, lifeMs);
    const everyMs = dice.oneOf([seconds(stage, 60, 120), minutes(stage, 4, 7)]);
    yield* churn(stage, 'payments', { forMs: minutes(stage, 40, 60), everyMs, lifeMs, dedicated: true });
    const to = clock.now - everyMs;
    yield lifeMs;
    // The grace period and `waitFor`, and then the wait for the next node or two.
    const what = `a taint keeps it off nodes that live ${inSeconds(lifeMs)}, one every ${inSeconds(everyMs)}`;
    return { what, daemonSet: SENSOR, from, to, pagedWithinMs: 19 * MINUTE_MS + 2.4 * everyMs };
  },

  *'tainted node'(stage) {
    const { clock, cluster, dice } = stage;
    const node = yield* join(stage, 'payments', { dedicated: true });
    const from = clock.now;
    yield minutes(stage, 25, 30);
    for (let count = 0; count < 3; count++) {
      if (dice.chance(0.5)) yield* blip(stage, node);
      else {
        cluster.stopWorkloads(node);
        yield minutes(stage, 1, 5);
        cluster.startWorkload(node);
      }
      yield minutes(stage, 8, 25);
    }
    const to = clock.now;
    if (dice.chance(0.5)) cluster.changeNode(node, { dedicated: false });
    yield minutes(stage, 2, 10);
    yield* leave(stage, node);
    const what = 'a taint keeps it off a node that is idle or NotReady at times';
    return { what, daemonSet: SENSOR, from, to, pagedWithinMs: 23 * MINUTE_MS };
  },

  *'failing node'(stage) {
    const { clock, cluster, dice } = stage;
    const [daemonSet, from] = [anAgent(stage), clock.now];
    let to = Infinity;
    const [how, behaviour] = dice.oneOf(Object.entries(lastingFailures(() => clock.now > to)));
    cluster.behaviours.push((pod) => pod.daemonSet.id === daemonSet && pod.node.pool === 'batch' && behaviour);
    const node = yield* join(stage, 'batch');
    for (let count = 0; count < 3; count++) {
      yield minutes(stage, 10, 18);
      yield* blip(stage, node);
    }
    to = clock.now;
    yield minutes(stage, 1, 10);
    yield* leave(stage, node);
    return {
      what: `it ${how} on a node that is NotReady at times`,
      daemonSet,
      from,
      to,
      pagedWithinMs: 10 * MINUTE_MS,
    };
  },

  *flapping(stage) {
    const { clock, cluster, dice } = stage;
    const [daemonSet, from] = [anAgent(stage), clock.now];
    const pod = cluster.podOf(daemonSet, dice.oneOf(lastingNodes(stage)));
    const [downMs, upMs] = [seconds(stage, 150, 280), dice.oneOf([10, 45, 90]) * SECOND_MS];
    for (const end = from + minutes(stage, 35, 70); clock.now < end; yield upMs) {
      cluster.show(pod, { ...pod.container, ready: false });
      yield downMs;
      cluster.show(pod, { ...pod.container, ready: true });
    }
    const what = `it is unready for ${inSeconds(downMs)} and Ready for ${inSeconds(upMs)}, in turn`;
    return { what, daemonSet, from, to: clock.now - upMs, pagedWithinMs: 20 * MINUTE_MS };
  },

  *'deleted DaemonSet'(stage) {
    const from = stage.clock.now;
    stage.cluster.deleteDaemonSet(CACHE);
    yield minutes(stage, 25, 45);
    stage.cluster.addDaemonSet(CACHE, DAEMONSETS[CACHE]);
    return { what: 'it is deleted', daemonSet: CACHE, from, to: stage.clock.now, pagedWithinMs: 10 * MINUTE_MS };
  },
};
