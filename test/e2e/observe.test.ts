import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { paths } from '../../lib/kubernetes/paths.ts';
import { startLab } from '../lab/index.ts';
import { BRIEF_GRACES, fullNode, ghostPod, misscheduledPods, stuckPod, uidsOf } from './faults.ts';
import { recordsOf } from './records.ts';

let lab;
beforeAll(async () => {
  // Every policy is `auto`, so that only the mode stands in the way.
  const policies = { 'evict-misscheduled': 'auto', 'make-room': 'auto' };
  lab = await startLab({ settings: { grace: BRIEF_GRACES, remedies: { policies } }, nodeGraceSeconds: 10 });
});
afterAll(() => lab?.stop());

test('in observe mode the same faults change nothing, and the record says what would have been done', async () => {
  const { cluster } = lab;
  const records = recordsOf(lab);
  const [ghost, stray, stuck, full] = await Promise.all([
    ghostPod(cluster, 'ghost'),
    misscheduledPods(cluster, 'stray'),
    stuckPod(cluster, 'stuck'),
    fullNode(cluster, 'full'),
  ]);

  const rehearsals = await Promise.all(
    [ghost, stray, stuck, full].map(({ id }) => records.attemptThatIs('rehearsed', id)),
  );
  await lab.fireSchedules();
  await lab.idle();

  expect(rehearsals.map(({ changes }) => changes.at(-1))).toEqual([
    'set everynode/nudged on the Node ghost-0',
    `evict default/${stray.pod.metadata.name} from stray-0`,
    `force-delete default/${stuck.pod.metadata.name} on stuck-0`,
    expect.stringContaining(full.victim.metadata.name),
  ]);
  const pods = await cluster.api.list(paths.pods(), {}, (pod) => pod);
  expect(uidsOf(pods)).toEqual(expect.arrayContaining(uidsOf([stray.pod, stuck.pod, full.victim])));
  expect(await cluster.kubectl('get', 'nodes,daemonsets', '-A', '-o', 'json')).not.toContain('everynode/');
  expect(await cluster.kubectl('get', 'serviceaccounts', '-n', 'everynode', '-o', 'name')).not.toContain('remedy');
});
