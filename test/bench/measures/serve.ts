import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE_MS, SECOND_MS, timestamp } from '../../../lib/base/time.ts';
import { eventually } from '../../lab/index.ts';
import type { Workspace } from '../../lab/workspace.ts';
import { builtCli } from '../rig/built.ts';
import { LARGEST } from '../rig/fleet.ts';
import { generatedNode } from '../rig/objects.ts';
import { costs, PATIENCE, startServe, underTarget, type Cost } from '../rig/serve.ts';
import { peakMbOf, type Measure, type Row } from '../rig/timing.ts';

/** A kubelet's default `nodeStatusReportFrequency`. It renews its Lease more often, but those are not watched. */
const HEARTBEAT_MS = 5 * MINUTE_MS;
const CHANGES = 3;
const EXPIRED = { kind: 'Status', code: 410 };
const LISTS_PER_MINUTE = 1 / 60;
/** At rest, one interval in five ends in a scan. */
const SCANS_PER_MINUTE = 1 / 5;

/** A minute of a release that lists everything for each scan: from the end of one scan to the end of the next. */
async function minuteOfBaseline(workspace: Workspace, launcher: string): Promise<Cost> {
  const { child, metric, costOf } = await startServe(workspace, [process.execPath, launcher]);
  const [began, first] = [performance.now(), await metric('everynode_last_scan')];
  const cycle = await costOf(() =>
    eventually('it has scanned again', async () => (await metric('everynode_last_scan')) !== first, PATIENCE),
  );
  child.kill();
  return costs((kind) => (cycle[kind] * MINUTE_MS) / (performance.now() - began));
}

function rowOf(what: string, show: (value: number) => string, ours: number, baseline?: number): Row {
  const measure = `The same, while only heartbeats arrive: ${what} a minute`;
  if (baseline === undefined) return { measure, result: show(ours), target: 'a fifth of 0.2.0; set BENCH_BASELINE' };
  const result = `${show(ours)}, ${Math.round((100 * ours) / baseline)}% of ${show(baseline)}`;
  return { measure, result, target: 'a fifth of 0.2.0', met: ours <= baseline / 5 };
}

/** `BENCH_BASELINE` is the path of `bin/launch.cjs` in a built checkout of 0.2.0. */
export const serve: Measure = async (workspace) => {
  const { child, fleet, send, get, metric, covers, costOf } = await startServe(workspace, await builtCli(workspace));

  const quiet = await costOf(async () => {
    const began = performance.now();
    for (let index = 0; index < (LARGEST.nodes * MINUTE_MS) / HEARTBEAT_MS; index++) {
      await sleep(Math.max(0, began + (index * HEARTBEAT_MS) / LARGEST.nodes - performance.now()));
      const node = generatedNode(index);
      for (const condition of node.status.conditions) condition.lastHeartbeatTime = timestamp(Date.now());
      await send('nodes', 'MODIFIED', node);
    }
  });

  const scans: Cost[] = [];
  for (let gone = 1; gone <= CHANGES; gone++) {
    scans.push(
      await costOf(() => send('nodes', 'DELETED', generatedNode(gone)).then(() => covers(LARGEST.nodes - gone))),
    );
    await get('/');
  }
  const list = await costOf(async () => {
    for (const resource of ['pods', 'nodes']) await send(resource, 'ERROR', EXPIRED);
    return covers(LARGEST.nodes);
  });
  await get('/');
  const mb = peakMbOf(child.pid);

  fleet.crash(1);
  await send('pods', 'ERROR', EXPIRED);
  await covers(0);
  await get('/');
  await send('nodes', 'DELETED', generatedNode(0));
  await eventually(
    'it has judged the fault again',
    async () => (await metric('everynode_nodes_eligible')) === `${LARGEST.nodes - 1}`,
    PATIENCE,
  );
  await get('/');
  const faultyMb = peakMbOf(child.pid);
  child.kill();

  const ours = costs((kind) => quiet[kind] + scans.at(-1)[kind] * SCANS_PER_MINUTE + list[kind] * LISTS_PER_MINUTE);
  const baseline = process.env.BENCH_BASELINE
    ? await minuteOfBaseline(workspace, process.env.BENCH_BASELINE)
    : undefined;
  return [
    underTarget(
      `\`serve\` at 5,000 nodes and 150,000 pods, through ${CHANGES} changes and a second list, each with its map fetched: memory`,
      mb,
    ),
    rowOf('processor time', (ms) => `${(ms / SECOND_MS).toFixed(2)} s`, ours.cpuMs, baseline?.cpuMs),
    rowOf('API traffic', (bytes) => `${(bytes / 1e6).toFixed(1)} MB`, ours.bytes, baseline?.bytes),
    underTarget('Its memory once a daemon crashes on every node', faultyMb),
  ];
};
