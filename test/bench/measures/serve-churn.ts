import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR_MS, MINUTE_MS, SECOND_MS, timestamp } from '../../../lib/base/time.ts';
import { builtCli } from '../rig/built.ts';
import { asStarting, LARGEST } from '../rig/fleet.ts';
import { CREATED, generatedNode } from '../rig/objects.ts';
import { startServe, underTarget } from '../rig/serve.ts';
import { peakMbOf, type Measure } from '../rig/timing.ts';

/** A whole grace period, and long enough to replace every node at the higher rate. */
const PLAYED_MS = 5 * MINUTE_MS;
const START_MS = 20 * SECOND_MS;
const HURRIED_EVERY_MS = 10;
/** As the page does. */
const MAP_EVERY_MS = 2 * SECOND_MS;

export const serveChurn: Measure = async (workspace) => {
  const { child, fleet, send, get, covers } = await startServe(workspace, await builtCli(workspace));
  const joinedAt = new Map<number, string>();
  const createdAt = (node: number) => joinedAt.get(node) ?? CREATED;
  let replaced = 0;

  const nodeAt = (node: number) => JSON.parse(fleet.nodes.at(node).replaceAll(CREATED, createdAt(node)));
  async function sendPodsOf(node: number, type: string, podFrom: (json: string) => object = JSON.parse) {
    const pods = fleet.pods({ node });
    for (let index = 0; index < pods.length; index++) await send('pods', type, podFrom(pods.at(index)));
  }

  async function join(node: number, at: number) {
    joinedAt.set(node, timestamp(at));
    await send('nodes', 'ADDED', nodeAt(node));
  }

  async function replaceOldestBy(node: number, podsAre: 'ADDED' | 'MODIFIED') {
    const readyAt = timestamp(Math.min(Date.now(), Date.parse(createdAt(node)) + START_MS));
    await sendPodsOf(node, podsAre, (json) => {
      const pod = JSON.parse(json.replaceAll(CREATED, createdAt(node)));
      for (const condition of pod.status.conditions) condition.lastTransitionTime = readyAt;
      return pod;
    });
    await sendPodsOf(node - LARGEST.nodes, 'DELETED');
    await send('nodes', 'DELETED', generatedNode(node - LARGEST.nodes));
  }

  /** Replaces every node as the last hour would have, but faster, and with pods that have started already. */
  async function playLastHour() {
    const began = Date.now() - HOUR_MS;
    for (; replaced < LARGEST.nodes; replaced++) {
      await join(LARGEST.nodes + replaced, began + (replaced * HOUR_MS) / LARGEST.nodes);
      await replaceOldestBy(LARGEST.nodes + replaced, 'ADDED');
      await sleep(HURRIED_EVERY_MS);
    }
  }

  /** The peak so far, after playing nodes that live so long. */
  async function peakWith(lifeMs: number): Promise<number> {
    const everyMs = lifeMs / LARGEST.nodes;
    const [count, starting] = [Math.round(PLAYED_MS / everyMs), Math.round(START_MS / everyMs)];
    const [first, began] = [LARGEST.nodes + replaced, performance.now()];
    let map = Promise.resolve('');
    const viewer = setInterval(() => (map = get('/')), MAP_EVERY_MS);
    for (let step = 0; step < count + starting; step++) {
      await sleep(Math.max(0, began + step * everyMs - performance.now()));
      if (step < count) {
        await join(first + step, Date.now());
        await sendPodsOf(first + step, 'ADDED', (json) => JSON.parse(asStarting(json, createdAt(first + step))));
      }
      if (step >= starting) await replaceOldestBy(first + step - starting, 'MODIFIED');
    }
    clearInterval(viewer);
    await map;
    // One node fewer shows that it has followed to the end.
    replaced += count;
    await send('nodes', 'DELETED', nodeAt(replaced));
    await covers(LARGEST.nodes - 1);
    await send('nodes', 'ADDED', nodeAt(replaced));
    return peakMbOf(child.pid);
  }

  await playLastHour();
  const [hourly, brief] = [await peakWith(HOUR_MS), await peakWith(5 * MINUTE_MS)];
  child.kill();
  return [
    underTarget('`serve` at 5,000 nodes that live an hour, with its map open: memory', hourly),
    underTarget('The same, where they live five minutes', brief),
  ];
};
