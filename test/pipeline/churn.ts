import { MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { Announcer } from '../../lib/messaging/outbox.ts';
import { aDaemonPod, aDaemonSet, aNode, aTenant, NOW } from '../builders/model.ts';

// Plays a cluster that changes over time through a world, with the hints and the schedule of a deployed stack.

export const agent = aDaemonSet('agent', {
  priorityClass: 'system-node-critical',
  template: { ...aDaemonSet().template, mountsHostPath: true },
});

export const inPool = (pool, name, fields = {}) =>
  aNode(name, { labels: { 'karpenter.sh/nodepool': pool }, ...fields });

/** The nodes of a pool that exist at `now`, where one joins every `everyS` seconds and lives for `lifeS`. */
export function churning(now, { everyS, lifeS, pool = 'spot', untilS = Infinity, ...fields }) {
  const elapsedS = (now - NOW) / SECOND_MS;
  const first = Math.max(0, Math.floor((elapsedS - lifeS) / everyS) + 1);
  const last = Math.floor(Math.min(elapsedS, untilS) / everyS);
  return Array.from({ length: Math.max(0, last - first + 1) }, (_, index) => {
    const createdAt = NOW + (first + index) * everyS * SECOND_MS;
    return inPool(pool, `${pool}-${first + index}`, {
      createdAt,
      ready: { status: 'True', since: createdAt },
      ...fields,
    });
  });
}

export const workloadOn = ({ name }) => aTenant(`app-${name}`, { nodeName: name });

const WAITING = { 'image-pull': 'ImagePullBackOff', 'crash-loop': 'CrashLoopBackOff', 'not-ready': undefined };

/** A pod of `agent` that has been `serving`, or unready for a cause, since a time. */
export function agentPod(node, state, since = node.createdAt, fields = {}) {
  const pod = aDaemonPod(agent, node, { createdAt: node.createdAt, ready: { status: 'True', since }, ...fields });
  if (state === 'serving') return pod;
  const containers = [{ name: 'agent', image: 'agent:2', restarts: 0, reason: WAITING[state] }];
  const problem = { containers, containersReady: false, isSetUp: true, unmetGates: [] };
  return { ...pod, ready: { status: 'False', since }, problem };
}

/** The pod of a new node: unready for its first `startS` seconds, and then in `state`. */
export function startingPod(node, now, startS, state = 'serving') {
  const startedAt = node.createdAt + startS * SECOND_MS;
  if (now < startedAt) return agentPod(node, 'not-ready');
  return agentPod(node, state, state === 'serving' ? startedAt : node.createdAt);
}

const neverReady = (node) => agentPod(node, 'not-ready');

/** Every new node is never Ready, while the pod of an old one loses its readiness for 20 s every `blipEveryS`. */
function besideBlips(now, { blipEveryS, ...pace }) {
  const [old, nodes] = [inPool('spot', 'old'), churning(now, pace)];
  const lostAt = now - ((now - NOW) % (blipEveryS * SECOND_MS));
  const backAt = lostAt + 20 * SECOND_MS;
  const blipping = now < backAt ? agentPod(old, 'not-ready', lostAt) : agentPod(old, 'serving', backAt);
  return { nodes: [old, ...nodes], pods: [blipping, ...nodes.map(neverReady)] };
}

/** Four nodes join every ten minutes, 15 s apart, and every second one is never Ready. */
function halfOfEachBatch(now) {
  const joined = churning(now, { everyS: 15, lifeS: 400 }).map((node) => [node, secondsAt(node.createdAt) % 600]);
  const batch = joined.filter(([, afterS]) => afterS < 60);
  const pods = batch.map(([node, afterS]) => (afterS % 30 ? neverReady(node) : startingPod(node, now, 10)));
  return { nodes: batch.map(([node]) => node), pods };
}

/** Pools whose fault lasts, though pods in them keep turning Ready. */
export const MISLEADING_POOLS = {
  'an old pod that blips beside nodes that overlap': (now) =>
    besideBlips(now, { everyS: 200, lifeS: 400, blipEveryS: 420 }),
  'an old pod that blips beside nodes with pauses between': (now) =>
    besideBlips(now, { everyS: 500, lifeS: 400, blipEveryS: 660 }),
  'an old pod that blips beside nodes that leave within the grace period': (now) =>
    besideBlips(now, { everyS: 280, lifeS: 280, blipEveryS: 360 }),
  'sound nodes in each batch': halfOfEachBatch,
};

const fingerprintsOf = ({ nodes, pods }) =>
  new Map(
    [...new Set([...nodes.map(({ name }) => name), ...pods.map(({ node }) => node)])].map((name) => [
      name,
      JSON.stringify([
        nodes.find((node) => node.name === name),
        pods.filter(({ node, owner }) => node === name && owner.kind === 'DaemonSet'),
      ]),
    ]),
  );

const STEP_MS = 5 * SECOND_MS;

/** `clusterAt(now)` gives the fields of the view. Without `hints`, only the sweeps see it. */
export async function play(world, minutes, clusterAt, { hints = true } = {}) {
  world.ports.announcer = world.tick ? tickingOnEvents(world) : world.ports.announcer;
  for (const end = world.now + minutes * MINUTE_MS; world.now < end;) {
    const before = fingerprintsOf(world.view);
    world.set({ daemonSets: [agent], ...clusterAt(world.now) });
    const after = fingerprintsOf(world.view);
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter((it) => before.get(it) !== after.get(it));
    if (hints && changed.length > 0) await world.hint(...changed);
    if (world.now >= (world.nextSweepAt ??= NOW)) {
      world.nextSweepAt += 5 * MINUTE_MS;
      await world.sweep();
      world.tick?.();
    }
    await world.pass(STEP_MS - ((world.now - NOW) % STEP_MS));
  }
}

/** To a notifier, an event and a tick are the same. */
function tickingOnEvents(world) {
  async function publish(events) {
    world.events.push(...events);
    world.tick();
    return [];
  }
  return new Announcer({ publish }, 'everynode.test', 'test');
}

/** Seconds since the story began. */
export const secondsAt = (time) => (new Date(time).getTime() - NOW) / SECOND_MS;

export const eventsOf = (world, type) =>
  world.events.filter((event) => event['detail-type'] === type).map(({ detail }) => detail);
