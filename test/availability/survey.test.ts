import { expect, test } from '@jest/globals';
import { surveyOf } from '../../lib/availability/survey.ts';
import { aView, judged, settingsWith } from '../builders/model.ts';
import { agent, agentPod, inPool, workloadOn } from '../pipeline/churn.ts';

const [kept, leaving, joining] = ['kept', 'leaving', 'joining'].map((name) => inPool('spot', name));
const counts = (wanted, unserved, exposed) => [{ daemonSet: agent.id, pool: 'spot', wanted, unserved, exposed }];
const changed = (onlyNodes, fields) => ({ ...aView({ daemonSets: [agent], ...fields }), onlyNodes });

test.each([
  { story: 'whose pod is starting', node: joining, pods: [agentPod(joining, 'not-ready')] },
  {
    story: 'that a taint keeps the agent off',
    node: { ...joining, taints: [{ key: 'dedicated', value: 'ci', effect: 'NoSchedule' }] },
    pods: [],
  },
])('between two scans, a node that goes is taken out, and one $story is counted', ({ node, pods }) => {
  const nodes = [kept, leaving];
  const scan = judged({ daemonSets: [agent], nodes, pods: nodes.map((each) => agentPod(each, 'serving')) });
  const survey = surveyOf(scan, settingsWith());

  const since = changed([leaving.name, node.name], { nodes: [node], pods: [...pods, workloadOn(node)] });
  expect(survey.poolsAfter(since)).toEqual(counts(2, 1, 1));
  expect(survey.pools).toEqual(counts(2, 0, 0));
});

test('an absent DaemonSet that has come back since the scan is counted once', () => {
  const required = [{ daemonSet: agent.id }];
  const scan = judged({ daemonSets: [], nodes: [kept], pods: [] }, { required });
  const since = changed([kept.name], { nodes: [kept], pods: [agentPod(kept, 'not-ready')] });

  expect(surveyOf(scan, settingsWith({ required })).poolsAfter(since)).toEqual(counts(1, 1, 0));
});

test('a pod that turns Ready between two scans serves from then on', () => {
  const scan = judged({ daemonSets: [agent], nodes: [kept], pods: [agentPod(kept, 'not-ready')] });
  const since = changed([kept.name], { nodes: [kept], pods: [agentPod(kept, 'serving')] });

  expect(surveyOf(scan, settingsWith()).poolsAfter(since)).toEqual(counts(1, 0, 0));
});
