import { expect, test } from '@jest/globals';
import { MINUTE_MS, SECOND_MS } from '../../lib/base/time.ts';
import { isSettling } from '../../lib/coverage/fault.ts';
import { judgeLive } from '../../lib/scan/scan.ts';
import { surplusAmong } from '../../lib/serve/departed-nodes.ts';
import { History } from '../../lib/serve/history.ts';
import { NOW, settingsWith } from '../builders/model.ts';
import { agent, churning, startingPod } from '../pipeline/churn.ts';

const settings = settingsWith();

function departed(index, cause = 'image-pull') {
  const since = NOW + index * 0.1 * SECOND_MS;
  const spell = { rule: 'unready', cause, since, leftAt: since + 280 * SECOND_MS, isFromJoining: true };
  return { id: `${agent.id}@node-${index}`, state: 'resolved', finding: { daemonSet: agent.id, pool: 'spot' }, spell };
}

test('of an hour of nodes that left with a fault, the first, the last and each other cause are kept', () => {
  const rare = departed(18_000.5, 'crash-loop');
  const all = [...Array.from({ length: 36_000 }, (_, index) => departed(index)), rare];
  const surplus = new Set(surplusAmong(all));
  const kept = all.filter((record) => !surplus.has(record));

  expect(kept.length).toBeLessThan(250);
  expect(kept).toEqual(expect.arrayContaining([all[0], all.at(-2), rare]));
});

test('in a busy pool, the sample still opens the finding of each new node', () => {
  const history = new History();
  let faults, now;
  for (now = NOW; now <= NOW + 20 * MINUTE_MS; now += 30 * SECOND_MS) {
    const nodes = churning(now, { everyS: 1, lifeS: 120 });
    const pods = nodes.map((node) => startingPod(node, now, 0, 'image-pull'));
    const view = { nodes, pods, daemonSets: [agent], createEvents: [], revisions: [] };
    const scan = judgeLive(view, {}, settings, now, history.remember(view, settings, now));
    faults = history.apply({ ...scan, source: 'test', target: {} }).faults.filter(({ rule }) => rule === 'unready');
  }

  expect(faults.filter((fault) => !isSettling(fault, now - 30 * SECOND_MS))).toHaveLength(120);
  expect(faults[0].evidence).toContainEqual(expect.stringContaining('100 or more nodes'));
});
