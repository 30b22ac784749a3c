import { expect, test } from '@jest/globals';
import { briefOf } from '../../lib/findings/brief.ts';

const EXPLAIN = 'everynode explain ns/agent a';
const brief = (fields) =>
  briefOf({ daemonSet: 'ns/agent', node: 'a', summary: 'It fails.', evidence: [], ...fields }, { context: 'prod' });

test.each([
  'kubectl -n ns logs pod/agent-a -c main --previous',
  'kubectl get runtimeclasses',
  'kubectl -n ns annotate daemonset/agent --overwrite everynode/nudged=2026-01-01T00:00:00Z',
  'kubectl -n ns rollout undo daemonset/agent --to-revision=1',
])('%s is given as the command', (command) => {
  expect(brief({ nextStep: { command } }).command).toBe(`${command} --context=prod`);
});

test.each([
  undefined,
  'kubectl -n ns delete pod/agent-a --force --grace-period=0',
  'kubectl -n get patch daemonset/agent -p {}',
  'kubectl label node/a -- a=b',
  'kubectl annotate node/a everynode/ignore=true',
  'kubectl -n ns edit daemonset/agent',
  'kubectl describe node/a',
  'everynode undrain a',
])('%s needs its advice, and gives way to explain', (command) => {
  expect(brief({ nextStep: { command } }).command).toBe(`${EXPLAIN} --context=prod`);
});

test('a finding without a node, or without a DaemonSet, still gets a command', () => {
  expect(brief({ node: null }).command).toBe('everynode explain ns/agent --context=prod');
  expect(brief({ daemonSet: null }).command).toBe('everynode scan --verbose --context=prod');
});

test('the why is the first evidence, without the padding of Kubernetes', () => {
  const event = 'FailedCreatePodSandBox: Failed to create pod sandbox: rpc error: code = Unknown desc = no runtime';

  expect(brief({ evidence: [event, 'More.'] })).toMatchObject({
    what: 'It fails.',
    why: 'FailedCreatePodSandBox: no runtime',
  });
  expect(brief({}).why).toBeUndefined();
});

test.each(['failed to do so: ', 'x'])('a long why keeps its start, and the cause at its end', (filler) => {
  const { why } = brief({ evidence: [`FailedKillPod: ${filler.repeat(300)} connection refused`] });

  expect(why).toMatch(/^FailedKillPod:.* … .*connection refused$/);
  expect(why.length).toBeLessThanOrEqual(180);
});
