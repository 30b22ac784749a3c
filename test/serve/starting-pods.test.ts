import { expect, test } from '@jest/globals';
import { MINUTE_MS } from '../../lib/base/time.ts';
import { isSettling } from '../../lib/coverage/fault.ts';
import { judgeLive } from '../../lib/scan/scan.ts';
import { History } from '../../lib/serve/history.ts';
import { withStartsAbridged } from '../../lib/serve/starting-pods.ts';
import { NOW, settingsWith } from '../builders/model.ts';
import { agent, agentPod, churning, inPool } from '../pipeline/churn.ts';

const fault = (id, ageMs, fields = {}) => ({
  ...{ id, cause: 'not-ready', since: NOW - ageMs, summary: `About ${id}.` },
  ...fields,
});

test('beyond a thousand starting pods, the youngest lose their text, and no other fault does', () => {
  const faults = [
    fault('young', 0),
    fault('failing', 0, { cause: 'image-pull' }),
    ...Array.from({ length: 1000 }, (_, index) => fault(`older-${index}`, MINUTE_MS)),
  ];
  const [young, ...others] = withStartsAbridged(faults);

  expect(young).toMatchObject({ id: 'young', since: NOW, summary: 'The pod is not Ready yet.' });
  expect(others).toEqual(faults.slice(1));
});

test('a finding that opens early has its whole text, however many older pods are starting', () => {
  const [history, settings] = [new History(), settingsWith()];
  let open;
  for (let now = NOW; now <= NOW + 9 * MINUTE_MS; now += MINUTE_MS) {
    const joining = { createdAt: NOW + 5 * MINUTE_MS };
    const others = Array.from({ length: now < joining.createdAt ? 0 : 1001 }, (_, at) =>
      inPool('big', `big-${at}`, joining),
    );
    const nodes = [...others, ...churning(now, { everyS: 60, lifeS: 200 })];
    const view = { nodes, pods: nodes.map((node) => agentPod(node, 'not-ready')), daemonSets: [agent] };
    const { faults } = history.apply(judgeLive(view, {}, settings, now, history.remember(view, settings, now)));
    open = faults.filter((each) => each.rule === 'unready' && !isSettling(each, now));
  }

  expect(open.length).toBeGreaterThan(0);
  for (const { summary, nodeName, evidence } of open) {
    expect(summary).toContain(nodeName);
    expect(evidence.join()).not.toContain('pods are starting');
  }
});
