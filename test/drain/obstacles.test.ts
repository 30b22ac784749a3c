import { expect, test } from '@jest/globals';
import { terminationOf } from '../../lib/drain/obstacles.ts';
import { aDaemonPod, aDaemonSet, aNode, NOW } from '../builders/model.ts';

test.each([
  [undefined, 'the kubelet has not confirmed that'],
  [['example.test/backup'], 'kept by the finalizer example.test/backup'],
])('a pod that is overdue to end, with the finalizers %j, says why', (finalizers, because) => {
  const node = aNode('a');
  const pod = aDaemonPod(aDaemonSet(), node, { deleteBy: NOW - 1, finalizers });

  expect(terminationOf(pod, { node }, NOW).because).toContain(because);
});
