import { setTimeout as sleep } from 'node:timers/promises';
import { HOUR_MS, MINUTE_MS, SECOND_MS, timestamp } from '../../../lib/base/time.ts';
import { parseQuantity } from '../../../lib/coverage/fit/quantity.ts';
import { builtCli } from '../rig/built.ts';
import { asStarting, LARGEST } from '../rig/fleet.ts';
import { CREATED, generatedNode } from '../rig/objects.ts';
import { startServe } from '../rig/serve.ts';
import { megabytes, peakMbOf, type Measure } from '../rig/timing.ts';

/** A whole grace period, which is how long `serve` remembers each start. */
const PLAYED_MS = 5 * MINUTE_MS;
const START_MS = 20 * SECOND_MS;
/** As the page does. */
const MAP_EVERY_MS = 2 * SECOND_MS;

export const serveChurn: Measure = async (workspace) => {
  const { child, fleet, container, send, get, covers } = await startServe(workspace, await builtCli(workspace));
  const joinedAt = new Map<number, string>();
  const createdAt = (node: number) => joinedAt.get(node) ?? CREATED;
  let replaced = 0;

  const nodeAt = (node: number) => JSON.parse(fleet.nodes.at(node).replaceAll(CREATED, createdAt(node)));
  async function sendPodsOf(node: number, type: string, podFrom: (json: string) => object = JSON.parse) {
    const pods = fleet.pods({ node });
    for (let index = 0; index < pods.length; index++) await send('pods', type, podFrom(pods.at(index)));
  }

  async function join(node: number) {
    joinedAt.set(node, timestamp(Date.now()));
    await send('nodes', 'ADDED', nodeAt(node));
    await sendPodsOf(node, 'ADDED', (json) => JSON.parse(asStarting(json, createdAt(node))));
  }

  async function replaceOldestBy(node: number) {
    await sendPodsOf(node, 'MODIFIED', (json) => {
      const pod = JSON.parse(json.replaceAll(CREATED, createdAt(node)));
      for (const condition of pod.status.conditions) condition.lastTransitionTime = timestamp(Date.now());
      return pod;
    });
    await sendPodsOf(node - LARGEST.nodes, 'DELETED');
    await send('nodes', 'DELETED', generatedNode(node - LARGEST.nodes));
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
      if (step < count) await join(first + step);
      if (step >= starting) await replaceOldestBy(first + step - starting);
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

  const [hourly, brief] = [await peakWith(HOUR_MS), await peakWith(5 * MINUTE_MS)];
  child.kill();
  const limit = container.resources.limits.memory;
  return [
    {
      measure: '`serve` at 5,000 nodes that live an hour, with its map open: memory',
      result: megabytes(hourly),
      target: 'under 250 MB',
      met: hourly < 250,
    },
    {
      measure: 'The same, where they live five minutes',
      result: megabytes(brief),
      target: `its pod's limit of ${limit}`,
      met: brief < Number(parseQuantity(limit, 0)) / 1e6,
    },
  ];
};
