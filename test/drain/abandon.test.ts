import { expect, test } from '@jest/globals';
import { SECOND_MS } from '../../lib/base/time.ts';
import { abandonDrain } from '../../lib/drain/abandon.ts';
import { requireNoLiveRun } from '../../lib/drain/local/exec-liveness.ts';
import { OperatedPool } from './local/operators.ts';
import { isHeld } from './local/toy-pool.ts';

async function outcomeOf(pool, work) {
  let outcome;
  void Promise.allSettled([work]).then(([settled]) => (outcome = settled));
  await pool.until(() => outcome);
  return outcome.reason?.message ?? outcome.value;
}

async function crashingCni(pool) {
  pool.crashes.set(pool.nodes.get('a').metadata.uid, { afterMs: SECOND_MS });
  await pool.ended(pool.undrain('a'));
  await pool.until(() => pool.podsOn('a').some(({ status }) => status.containerStatuses?.[0].state.waiting));
}

test.each([
  ['can return', [], () => undefined],
  ['is kept off by a label', ['default/cni'], (pool) => pool.patch('a', { metadata: { labels: { network: 'none' } } })],
  ['came back and crashes', ['default/cni'], crashingCni],
])('an uninstall lifts the hold of a node whose CNI %s, and keeps a cordon for %j', async (_, lacks, harm) => {
  const pool = await OperatedPool.of('a', 'b');
  const { run } = await pool.ended(pool.drain('a'));
  await harm(pool);

  expect(await outcomeOf(pool, abandonDrain(run.api, 'a'))).toEqual({ lacks });
  const node = pool.nodes.get('a');
  expect([isHeld(node), node.spec.unschedulable === true]).toEqual([false, lacks.length > 0]);
});

test('an uninstall is refused for as long as a drain --exec lives', async () => {
  const pool = await OperatedPool.of('a', 'b');
  const exec = pool.exec();
  await pool.until(() => pool.ranOn === 'a');

  expect(await outcomeOf(pool, requireNoLiveRun(exec.run))).toContain('a drain --exec is under way');
  await pool.ended(exec);
  expect(await outcomeOf(pool, requireNoLiveRun(exec.run))).toBeUndefined();
});
